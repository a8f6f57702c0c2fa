"""The textures that describe the surface at each pixel."""

from collections.abc import Collection

#: A view has only those that its meshes need, because reading them is most of a software frame's cost.
FORMATS = {
    "facet": "r32uint",
    "albedo": "rgba8unorm-srgb",
    "curve": "r32uint",
    "finish": "rgba8unorm",
    "glow": "rgba8unorm-srgb",
}


def in_order(needed: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in FORMATS if name in ("facet", "albedo") or name in needed)


def locations(channels: tuple[str, ...]) -> dict[str, int]:
    """Where mesh.wgsl writes each channel. Those that are absent go past the last target."""
    return {f"{name.upper()}_AT": index for index, name in enumerate(dict.fromkeys([*channels, *FORMATS]))}
