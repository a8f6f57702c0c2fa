"""Expands a DXF drawing's blocks, and gives each surface the layer and the colour that it inherits."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import ezdxf.colors
import numpy as np

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.core.color import Color
from umbracast.errors import InputError
from umbracast.io.models.dxf.entities import Entity, Polygons, surfaces_of
from umbracast.io.models.triangulation import triangulate
from umbracast.scene.meshes.mesh import check_instance_count, check_triangle_count

#: The keys of `Drawing.left_out` that are not the type of an entity.
DAMAGED, EXTERNAL, HIDDEN = "damaged", "external", "hidden"

_BY_BLOCK, _BY_LAYER = "block", "layer"
#: Colour 7 is black on paper and white on a screen, and is what a thing has if nobody chose its colour.
_FOREGROUND_INDEX, _FOREGROUND = 7, (0.8, 0.8, 0.8)
_MAX_DEPTH = 100


class Look(NamedTuple):
    """An entity's layer, colour and opacity. The last two may be those of its block or its layer."""

    layer: str
    color: Color | str
    opacity: float | str

    def within(self, insert: "Look") -> "Look":
        """How the entity looks in a block that is inserted with another look."""
        return Look(
            insert.layer if self.layer == "0" else self.layer,
            insert.color if self.color == _BY_BLOCK else self.color,
            insert.opacity if self.opacity == _BY_BLOCK else self.opacity,
        )


class Surface(NamedTuple):
    """Some of a block's own triangles, as they appear in a block that may be another."""

    #: An index into `Drawing.shapes`.
    shape: int
    look: Look
    #: The name of its own block, and the name and the layer of the outermost one that it is inserted in.
    names: tuple[str, ...] = ()


class _Insert(NamedTuple):
    entity: Entity
    block: "_Block"
    rows: int
    columns: int


class _Block:
    """What a block itself holds, and the size that it has once its inserts are expanded."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.surfaces: list[Surface] = []
        self.inserts: list[_Insert] = []
        self.copy_count = self.triangle_count = 0
        self.expanded: dict[Surface, Floats] | None = None


class _PolygonSoup:
    """Collects polygons, so that they can all be triangulated at once."""

    def __init__(self) -> None:
        self._points: list[Any] = []
        self._corners: list[int] = []
        self._sizes: list[int] = []

    def add(self, polygons: Polygons) -> bool:
        """Returns whether all the polygons were sound. Those that name a missing point are left out."""
        points, faces = polygons
        start, count = len(self._points), len(points)
        sound = [face for face in faces if len(face) > 2 and min(face) >= 0 and max(face) < count]
        self._points += [tuple(point) for point in points]
        self._corners += [start + index for face in sound for index in face]
        self._sizes += map(len, sound)
        return len(sound) == len(faces) or len(sound) == sum(len(face) > 2 for face in faces)

    def triangulate(self) -> tuple[Floats, Integers, int]:
        """Returns the vertices, the triangles, and how many polygons were left out for a bad coordinate."""
        points = np.array(self._points, float).reshape(-1, 3)
        corners, sizes = np.array(self._corners, int), np.array(self._sizes, int)
        is_bad = ~(np.abs(points) < validate.MAX_COORDINATE).all(1)
        is_kept = np.bincount(np.arange(len(sizes)).repeat(sizes), is_bad[corners], len(sizes)) == 0
        corners, sizes = corners[is_kept.repeat(sizes)], sizes[is_kept]
        triangles = corners[triangulate(points, corners, sizes)[0]] if len(sizes) else corners
        used, faces = np.unique(triangles, return_inverse=True)
        return points[used], faces.reshape(-1, 3), int((~is_kept).sum())


class Drawing:
    """The surfaces that show in a DXF document's model space."""

    def __init__(self, document: Entity) -> None:
        self._layers = {layer.dxf.name.casefold(): layer for layer in document.layers}
        #: A block that is still being read is None.
        self._blocks: dict[str, _Block | None] = {}
        #: The vertices and the triangles of each shape.
        self.shapes: list[tuple[Floats, Integers]] = []
        #: How many entities gave no surface, by their type or by the reason.
        self.left_out = Counter[str]()
        #: How many meshes are drawn smoother than the faces that the file holds.
        self.subdivided_count = 0
        self._model_space = self._read_block(document.modelspace(), 0)

    def surfaces(self) -> Iterator[tuple[Surface, Floats]]:
        """Yields each surface, with its final look, and the matrices (N, 4, 4) of its copies."""
        for surface, matrices in self._expand(self._model_space).items():
            if self._is_frozen(surface.look.layer, or_off=True):
                self.left_out[HIDDEN] += 1
                continue
            layer, color, opacity = self._with_layer_look(surface.look)
            look = Look(
                layer, _FOREGROUND if color == _BY_BLOCK else color, 1 if opacity == _BY_BLOCK else opacity
            )
            yield surface._replace(look=look), matrices

    def _is_frozen(self, name: str, *, or_off: bool = False) -> bool:
        layer = self._layers.get(name.casefold())
        return layer is not None and bool(layer.is_frozen() or (or_off and layer.is_off()))

    def _with_layer_look(self, look: Look) -> Look:
        layer = self._layers.get(look.layer.casefold())
        name, color, opacity = look
        if color == _BY_LAYER:
            color = (
                _FOREGROUND if layer is None else _color(layer.dxf.get("true_color"), abs(layer.dxf.color))
            )
        if opacity == _BY_LAYER:
            opacity = 1 if layer is None else 1 - layer.transparency
        return Look(
            name if layer is None else layer.dxf.name, _FOREGROUND if color == _BY_LAYER else color, opacity
        )

    def _read_block(self, layout: Entity, depth: int) -> _Block:
        block = _Block(layout.name if depth else "")
        soups: dict[Look, _PolygonSoup] = defaultdict(_PolygonSoup)
        for entity in layout:
            try:
                self._read_entity(entity, block, soups, depth)
            except InputError:
                raise
            except Exception:  # ezdxf raises many kinds.
                self.left_out[DAMAGED] += 1
        for look, soup in soups.items():
            vertices, faces, bad_count = soup.triangulate()
            self.left_out[DAMAGED] += bad_count
            if len(faces):
                block.surfaces.append(Surface(len(self.shapes), look, (block.name,)))
                self.shapes.append((vertices, faces))
                block.copy_count += 1
                block.triangle_count += len(faces)
        check_instance_count(block.copy_count)
        check_triangle_count(block.triangle_count)
        return block

    def _read_entity(
        self, entity: Entity, block: _Block, soups: dict[Look, _PolygonSoup], depth: int
    ) -> None:
        kind = entity.dxftype()
        if not isinstance(entity, ezdxf.entities.DXFGraphic):
            self.left_out[kind] += 1
        elif entity.dxf.invisible or (entity.dxf.layer != "0" and self._is_frozen(entity.dxf.layer)):
            self.left_out[HIDDEN] += 1
        elif kind == "INSERT":
            self._read_insert(entity, block, depth)
        elif surfaces := list(surfaces_of(entity)):
            for owner, polygons in surfaces:
                look = _look_of(entity)
                if owner is not entity:
                    look = look._replace(color=_look_of(owner).color)
                if not soups[look].add(polygons):
                    self.left_out[DAMAGED] += 1
            self.subdivided_count += kind == "MESH" and entity.dxf.subdivision_levels > 0
        else:
            self.left_out[HIDDEN if self._is_frozen(entity.dxf.layer, or_off=True) else kind] += 1

    def _read_insert(self, entity: Entity, parent: _Block, depth: int) -> None:
        layout, dxf = entity.block(), entity.dxf
        if layout.block.is_xref or layout.block.is_xref_overlay:
            self.left_out[EXTERNAL] += 1
            return
        if layout.name not in self._blocks and depth < _MAX_DEPTH:
            self._blocks[layout.name] = None
            self._blocks[layout.name] = self._read_block(layout, depth + 1)
        block = self._blocks.get(layout.name)
        numbers = [*entity.matrix44(), dxf.row_spacing, dxf.column_spacing]
        if not block or not all(abs(number) < validate.MAX_COORDINATE for number in numbers):
            self.left_out[DAMAGED] += 1
        elif block.copy_count:
            rows = max(dxf.row_count, 1) if dxf.row_spacing else 1
            columns = max(dxf.column_count, 1) if dxf.column_spacing else 1
            parent.inserts.append(_Insert(entity, block, rows, columns))
            parent.copy_count += rows * columns * block.copy_count
            parent.triangle_count += rows * columns * block.triangle_count

    def _expand(self, block: _Block) -> dict[Surface, Floats]:
        """The matrices (N, 4, 4) of each surface in a block and in those that it inserts."""
        if block.expanded is not None:
            return block.expanded
        alike: dict[tuple[_Block, Look], list[Floats]] = defaultdict(list)
        for insert in block.inserts:
            look = _look_of(insert.entity)
            # What is "by block" takes the colour of the insert's own layer, unless that is inherited too.
            alike[insert.block, look if look.layer == "0" else self._with_layer_look(look)].append(
                _matrices(insert)
            )
        copies = defaultdict(list, {surface: [np.eye(4)[None]] for surface in block.surfaces})
        for (child, look), placements in alike.items():
            outer = np.concatenate(placements)[:, None]
            for (shape, own_look, names), inner in self._expand(child).items():
                surface = Surface(shape, own_look.within(look), (names[0], child.name, look.layer))
                copies[surface].append((outer @ inner).reshape(-1, 4, 4))
        block.expanded = {surface: np.concatenate(matrices) for surface, matrices in copies.items()}
        return block.expanded


def _matrices(insert: _Insert) -> Floats:
    """The matrix of each copy in an insert's array. The array turns with the insert, but is not scaled."""
    entity, _, rows, columns = insert
    matrix = vecmath.from_column_major([*entity.matrix44()])
    if rows * columns == 1:
        return matrix[None]
    dxf, ocs = entity.dxf, entity.ocs()
    axes = np.array([ocs.ux.xyz, ocs.uy.xyz, ocs.uz.xyz]).T @ vecmath.rotation_matrix((0, 0, dxf.rotation))
    cells = np.mgrid[:columns, :rows].reshape(2, -1).T * (dxf.column_spacing, dxf.row_spacing)
    return vecmath.affine(
        np.broadcast_to(matrix[:3, :3], (len(cells), 3, 3)), matrix[:3, 3] + cells @ axes[:, :2].T
    )


def _color(true_color: int | None, index: int) -> Color | str:
    if true_color is not None:
        red, green, blue = ezdxf.colors.int2rgb(true_color)
    elif index == _FOREGROUND_INDEX:
        return _FOREGROUND
    elif 0 < index < ezdxf.const.BYLAYER:
        red, green, blue = ezdxf.colors.aci2rgb(index)
    else:
        return _BY_BLOCK if index == ezdxf.const.BYBLOCK else _BY_LAYER
    return red / 255, green / 255, blue / 255


def _look_of(entity: Entity) -> Look:
    dxf = entity.dxf
    opacity: float | str = _BY_LAYER
    if dxf.get("transparency"):
        opacity = _BY_BLOCK if entity.is_transparency_by_block else 1 - entity.transparency
    return Look(dxf.layer, _color(dxf.get("true_color"), dxf.color), opacity)
