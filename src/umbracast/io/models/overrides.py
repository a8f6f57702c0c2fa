"""The load options that declare things clear, opaque, ground or not ground, by their names."""

import difflib
import fnmatch
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.core import validate
from umbracast.errors import InputError, about
from umbracast.scene.meshes.mesh import Mesh
from umbracast.scene.meshes.model import Model, placed_meshes_of
from umbracast.scene.meshes.splitting import split_mesh

#: For each option, the setting of a mesh that it changes, and the value that it gives.
OVERRIDE_OPTIONS = {
    "clear": ("is_clear", True),
    "opaque": ("is_clear", False),
    "ground": ("is_ground", True),
    "not_ground": ("is_ground", False),
}
_MAX_SUGGESTIONS = 5


class _Override(NamedTuple):
    option: str
    pattern: str


class _Match(NamedTuple):
    """What one override selects in one mesh or model."""

    override: _Override
    #: For each mesh, a mask that broadcasts to (instances, faces).
    masks: list[NDArray[np.bool_]]
    triangle_count: int


def apply_overrides(options: Mapping[str, Any], *item_lists: list[Any]) -> None:
    """Applies those of the options that are `OVERRIDE_OPTIONS` to lists of a scene's items, in place.

    A mesh is split if a name selects only part of it. Where two names disagree, the one that selects
    fewer triangles of the model wins. A name that selects nothing in any of the lists is an error.
    """
    overrides = list(_parse(options))
    if not overrides:
        return
    nodes = [item for items in item_lists for item in items if isinstance(item, Mesh | Model)]
    matches = {node: _find_matches(node, overrides) for node in nodes}
    matched = {match.override for found in matches.values() for match in found}
    for override in overrides:
        if override not in matched:
            raise InputError(f"{override.option}: {describe_missing_name(override.pattern, nodes)}")
    for items in item_lists:
        items[:] = [new for item in items for new in _apply(item, matches.get(item, []))]


def select_by_name(nodes: list[Mesh | Model], pattern: str) -> dict[int, NDArray[np.bool_]]:
    """Returns a flat mask of the triangles that a name selects, by the index of each mesh that has any."""
    masks, first = {}, 0
    for node in nodes:
        meshes = [placed.mesh for placed in placed_meshes_of(node)]
        for match in _find_matches(node, [_Override("", pattern)]):
            for index, (mesh, mask) in enumerate(zip(meshes, match.masks, strict=True), first):
                if mask.any():
                    masks[index] = np.broadcast_to(mask, (mesh.instance_count, len(mesh.faces))).ravel()
        first += len(meshes)
    return masks


def describe_missing_name(pattern: str, nodes: list[Mesh | Model]) -> str:
    """The message for a name that selects nothing."""
    return f"nothing is named '{pattern}'; {_nearest_names(pattern, nodes)}"


def _parse(options: Mapping[str, Any]) -> Iterator[_Override]:
    for option in OVERRIDE_OPTIONS:
        if (value := options.get(option)) is None:
            continue
        patterns = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        with about(option):
            if not all(isinstance(pattern, str) and pattern.strip() for pattern in patterns):
                raise validate.expected("the name of a material, an object or a file, or a list", value)
        for pattern in dict.fromkeys(patterns):
            yield _Override(option, str(pattern).strip())


def _model_names(model: Model | None) -> list[str]:
    """The names that select all of a model."""
    names = [model.name, model.source.file.name if model.source else ""] if model else []
    return [name for name in names if name]


def _mesh_names(mesh: Mesh, model: Model | None) -> list[str]:
    """The names that select all of a mesh. One that has no name of its own is called after its file."""
    own_name = "" if mesh.name in _model_names(model) else mesh.name
    return [name for name in (own_name, mesh.material.name) if name]


def _matches_any(pattern: re.Pattern[str], names: Iterable[str]) -> bool:
    return any(pattern.match(name.casefold()) for name in names)


def _find_matches(node: Mesh | Model, overrides: list[_Override]) -> list[_Match]:
    """The matches of those overrides that select anything in the node, the widest first."""
    placed_meshes = placed_meshes_of(node)
    matches = []
    for override in overrides:
        # Only * and ? are wildcards, since CAD programs put brackets in names.
        pattern = re.compile(fnmatch.translate(override.pattern.casefold().replace("[", "[[]")))
        masks = [_select(pattern, *placed) for placed in placed_meshes]
        # A file is often called after one of its parts, and then the name means that part.
        means_part = any(mask.any() for mask in masks) and override.pattern.strip("*")
        if not means_part and isinstance(node, Model) and _matches_any(pattern, _model_names(node)):
            masks = [np.full((1, 1), True)] * len(masks)
        count = sum(
            int(mask.sum()) * placed.mesh.triangle_count // mask.size
            for mask, placed in zip(masks, placed_meshes, strict=True)
        )
        if count:
            matches.append(_Match(override, masks, count))
    _check_contradictions(matches)
    return sorted(matches, key=lambda match: -match.triangle_count)


def _select(pattern: re.Pattern[str], mesh: Mesh, model: Model | None) -> NDArray[np.bool_]:
    is_whole, parts = _matches_any(pattern, _mesh_names(mesh, model)), mesh.named_parts()
    if is_whole or parts is None:
        return np.full((1, 1), is_whole)
    selected = [index for index in parts.used() if _matches_any(pattern, parts.names[index])]
    return np.isin(parts.indices, selected)


def _check_contradictions(matches: list[_Match]) -> None:
    """Raises InputError if opposite options select the very same triangles."""
    for index, first in enumerate(matches):
        for second in matches[:index]:
            (setting, value), other = (OVERRIDE_OPTIONS[each.override.option] for each in (first, second))
            if other == (setting, not value) and all(map(np.all, map(np.equal, first.masks, second.masks))):
                both = (f'`{each.override.option}="{each.override.pattern}"`' for each in (second, first))
                raise InputError(f"{' and '.join(both)} name the same surfaces")


def _apply(item: Any, matches: list[_Match]) -> list[Any]:
    """Returns what takes the item's place. A model is changed in place, and its source notes the names."""
    if not matches:
        return [item]
    # If the source can describe the result, a scene file will refer to it. Otherwise it will hold the meshes.
    source = item.source if isinstance(item, Model) else None
    if source and (source.state != item.state or source.options.keys() & OVERRIDE_OPTIONS):
        source = None
    meshes = [
        part
        for index, (mesh, _) in enumerate(placed_meshes_of(item))
        for part in _overridden_parts(mesh, [(match.override, match.masks[index]) for match in matches])
    ]
    if isinstance(item, Mesh):
        return meshes
    item.meshes = meshes
    if source:
        options = dict(source.options)
        for match in matches:
            options.setdefault(match.override.option, []).append(match.override.pattern)
        item.source = source._replace(options=options, state=item.state)
    return [item]


def _overridden_parts(mesh: Mesh, masks: list[tuple[_Override, NDArray[np.bool_]]]) -> Iterator[Mesh]:
    """Splits the mesh by the options that reach each triangle, of which later ones win, and applies them."""
    # A triangle's label has a bit for each option.
    bits = {option: 1 << index for index, option in enumerate(OVERRIDE_OPTIONS)}
    labels = np.zeros((1, 1), int)
    for (option, _), mask in masks:
        setting, _ = OVERRIDE_OPTIONS[option]
        rivals = sum(bits[name] for name, (other, _) in OVERRIDE_OPTIONS.items() if other == setting)
        labels = np.where(mask, labels & ~rivals | bits[option], labels)
    parts: Iterable[tuple[Mesh, int]] = [(mesh, int(labels[0, 0]))]
    if np.ptp(labels):
        parts = split_mesh(mesh, np.broadcast_to(labels, (mesh.instance_count, len(mesh.faces))))
    for part, label in parts:
        for option, (setting, value) in OVERRIDE_OPTIONS.items():
            if label & bits[option]:
                setattr(part, setting, value)
        if part is not mesh and label:
            # Descriptions of the ground and the glass quote this name.
            name = part.parts.common_name() if part.parts else ""
            part.name = name if name not in ("", mesh.name) else f"part of {mesh.name or 'a mesh'}"
        yield part


def _nearest_names(pattern: str, nodes: list[Mesh | Model]) -> str:
    """Advice that lists the names that are most like the pattern."""
    names: set[str] = set()
    for mesh, model in (placed for node in nodes for placed in placed_meshes_of(node)):
        names.update(_model_names(model), _mesh_names(mesh, model))
        if parts := mesh.named_parts():
            names.update(*(parts.names[index] for index in parts.used()))
    if not names:
        return "there are no named meshes or materials"
    wanted = pattern.casefold().strip("*")
    matcher = difflib.SequenceMatcher(b=wanted)

    def likeness(name: str) -> tuple[bool, float]:
        matcher.set_seq1(name.casefold())
        return wanted in name.casefold(), matcher.ratio()

    nearest = sorted(sorted(names), key=likeness, reverse=True)[:_MAX_SUGGESTIONS]
    return "the nearest names are " + ", ".join(f"'{name}'" for name in nearest)
