"""Reads Wavefront MTL files, the material libraries of an OBJ model."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.core.color import to_srgb
from umbracast.errors import warn
from umbracast.io.models.obj import wavefront
from umbracast.io.models.obj.mtl_textures import TextureLoader, UvMapping
from umbracast.scene.meshes.material import MAX_SHININESS, Material

#: The linear reflectance of a material with no `Kd`. It is close to the default Material's grey.
_DEFAULT_DIFFUSE = 0.6
#: Highlights fade out below this specular exponent, since they would otherwise wash out the whole surface.
_FULL_HIGHLIGHT_SHININESS = 30
#: The values of `illum` that the specification gives to glass.
_TRANSPARENT_MODELS = (4, 6, 7, 9)
_DECIMAL_COMMA = re.compile(rb"(?<=\d),(?=\d)")


class _Definition(NamedTuple):
    """One `newmtl` statement and those that follow it."""

    file: Path
    name: bytes
    #: The arguments of each statement, by lower-case keyword.
    statements: dict[bytes, bytes]

    def scalar(self, keyword: bytes, default: float) -> float:
        """A statement's number: `default` if there is no such statement, and zero if it is unreadable."""
        if keyword not in self.statements:
            return default
        arguments = self.statements[keyword].removeprefix(b"-halo").lstrip()
        number = wavefront.leading_number(_DECIMAL_COMMA.sub(b".", arguments))
        return 0 if math.isnan(number) else number

    def color(self, keyword: bytes, default: float) -> Floats:
        """Linear RGB from one number or three. Anything else gives a warning and `default`."""
        arguments = wavefront.strip_comments(b" " + self.statements.get(keyword, b""))
        words = _DECIMAL_COMMA.sub(b".", arguments).split()[:3]
        with suppress(ValueError):
            channels = [float(word) for word in words] or [default]
            if len(channels) != 2 and all(map(math.isfinite, channels)):
                return np.full(3, channels, float)
        warn(
            f"{self.file}: material '{wavefront.decode(self.name)}': {keyword.decode().capitalize()} is "
            f"ignored, since '{wavefront.decode(arguments)[:60]}' is not one number or three"
        )
        return np.full(3, default, float)

    def opacity(self) -> float:
        """From `d`, or else `Tr`, or else `Tf`, which is where Maya writes it."""
        if self.statements.keys() & {b"d", b"tr"} or self.scalar(b"illum", 0) not in _TRANSPARENT_MODELS:
            opacity = self.scalar(b"d", 1 - self.scalar(b"tr", 0))
        else:
            opacity = float(self.color(b"tf", 1).clip(0, 1).mean())
        # Exporters disagree on the direction of `Tr`, and none of them means a material to be invisible.
        return opacity if 0 < opacity < 1 else 1


class MaterialLibrary:
    """The materials that a model's MTL files define, and a way to find them by name.

    Names are compared as bytes, so that different names stay different whatever their encoding.
    """

    def __init__(self, model: Path, files: list[Path]) -> None:
        self._textures = TextureLoader(model)
        self._definitions = [definition for file in files for definition in _parse_mtl(file)]
        self._by_name: dict[bytes, int] = {}
        self._by_loose_name: dict[bytes, int] = {}
        for index, definition in enumerate(self._definitions):
            # The specification says that the first library to define a name is the one that counts.
            self._by_name.setdefault(_exact_name(definition.name), index)
            self._by_loose_name.setdefault(_loose_name(definition.name), index)

    def find(self, name: bytes) -> int | None:
        """The index of the material that a `usemtl` statement names, or None if there is none."""
        return self._by_name.get(_exact_name(name), self._by_loose_name.get(_loose_name(name)))

    def material(self, index: int, *, has_uv: bool) -> tuple[Material, UvMapping]:
        """Builds a material, and returns with it the mapping that its mesh's texture coordinates need."""
        definition = self._definitions[index]
        textures = self._textures.load(definition.statements, definition.file.parent)
        shininess = definition.scalar(b"ns", 1)
        highlight_fade = min(max(shininess, 0) / _FULL_HIGHLIGHT_SHININESS, 1)
        emissive = to_srgb(definition.color(b"ke", 0))
        if b"map_ke" in definition.statements:
            # If the texture is missing, Ke alone would make the whole surface glow.
            emissive = np.ones(3) if textures.emissive and has_uv else np.zeros(3)
        material = Material(
            # The texture takes the place of Kd, as in Blender, which writes a grey Kd beside it.
            1 if textures.has_color and has_uv else to_srgb(definition.color(b"kd", _DEFAULT_DIFFUSE)),
            texture=textures.diffuse,
            specular=float(definition.color(b"ks", 0).clip(0, 1).mean()) * highlight_fade,
            shininess=min(max(shininess, 1), MAX_SHININESS),
            emissive=emissive,
            emissive_texture=textures.emissive,
            opacity=definition.opacity(),
            name=wavefront.decode(_exact_name(definition.name)),
        )
        return material, textures.mapping


def _parse_mtl(file: Path) -> list[_Definition]:
    """The file's materials, in its own order."""
    definitions: list[_Definition] = []
    for line in wavefront.read_text(file).split(b"\n"):
        words = line.split(maxsplit=1)
        if not words:
            continue
        keyword = words[0].lower()
        arguments = words[1] if len(words) > 1 else b""
        if keyword == b"newmtl":
            definitions.append(_Definition(file, arguments, {}))
        elif definitions and arguments:
            definitions[-1].statements[keyword] = arguments
    return definitions


def _exact_name(name: bytes) -> bytes:
    """The whole name. What looks like a comment may be part of it, as in `Material #25`."""
    return b" ".join(name.split())


def _loose_name(name: bytes) -> bytes:
    """The name without a comment, and with underscores for spaces, for when no exact name matches."""
    return b"_".join(wavefront.strip_comments(name).split())
