"""Collects CityGML's materials and textures as a file streams past, and afterwards applies them."""

from array import array
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError
from umbracast.io.files import companion_file
from umbracast.io.geo.city.appearance import is_visual, surface_material
from umbracast.io.geo.city.city import NONE, City, Polygons, SurfaceTexture, expand_ranges, starts_of
from umbracast.io.geo.city.gml.geometry import GmlGeometry, positions_of
from umbracast.io.geo.city.gml.text import (
    Element,
    NumberLists,
    as_table,
    children_by_name,
    id_of,
    key_of,
    local_name,
    parse_numbers,
)

SURFACE_DATA_NAMES = ("X3DMaterial", "ParameterizedTexture", "GeoreferencedTexture")
#: Turns texture coordinates that start at an image's bottom left into those that start at its top left.
_FLIP_V = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 1)])


class GmlAppearance:
    """The surface data of a file. Each piece has a rank, and of several for one polygon the lowest wins."""

    def __init__(self, file: Path, city: City, geometry: GmlGeometry) -> None:
        self._file, self._city, self._geometry = file, city, geometry
        self._themes: dict[str, int] = {}
        #: Rows of: the target's key, feature, rank, material.
        self._material_targets = array("q")
        #: Rows of: the target's key, feature, rank, texture, index into `_projections` or NONE.
        self._texture_targets = array("q")
        #: Matrices (3, 4) from positions to homogeneous texture coordinates.
        self._projections: list[Floats] = []
        #: For each list of coordinates, a row of: the ring's key, feature, target, position in the target.
        self._rings = array("q")
        self._coordinates = NumberLists()

    def read(self, data: Element, theme: str) -> None:
        """Adds a material or a texture."""
        fields = {name: (child.text or "").strip() for name, child in children_by_name(data).items()}
        is_back = fields.get("isFront") in ("false", "0")
        order = self._themes.setdefault(theme, len(self._themes))
        rank = (2 * is_back + (not is_visual(theme))) << 24 | order
        name = local_name(data.tag)
        if name == "X3DMaterial":
            label = fields.get("name") or id_of(data)
            material = surface_material(
                label, fields.get("diffuseColor", "").split(), fields.get("transparency")
            )
            for target in data.iterchildren("{*}target"):
                row = key_of(target.text or ""), self._geometry.feature, rank, len(self._city.materials)
                self._material_targets.extend(row)
            self._city.materials.append(material)
            return
        uri, is_georeferenced = unquote(fields.get("imageURI", "")), name == "GeoreferencedTexture"
        self._city.textures.append(SurfaceTexture(uri, fields.get("wrapMode", ""), is_georeferenced))
        if is_georeferenced:
            self._read_georeferenced(data, uri, rank)
        else:
            self._read_parameterized(data, rank)

    def _add_texture_target(self, reference: str | None, rank: int, projection: int = NONE) -> None:
        texture = len(self._city.textures) - 1
        self._texture_targets.extend(
            (key_of(reference or ""), self._geometry.feature, rank, texture, projection)
        )

    def _read_parameterized(self, data: Element, rank: int) -> None:
        """CityGML 3 names a target and its rings in elements, and earlier versions in attributes."""
        first_list = named_count = len(self._rings) // 4
        for element in data.iter():
            name, target = local_name(element.tag), len(self._texture_targets) // 5 - 1
            if name == "target":
                self._add_texture_target(element.get("uri") or element.text, rank)
                first_list = named_count = len(self._rings) // 4
            elif target < 0:
                continue
            elif name == "textureCoordinates":
                position = len(self._rings) // 4 - first_list
                self._rings.extend(
                    (key_of(element.get("ring") or "#?"), self._geometry.feature, target, position)
                )
                self._coordinates.texts.append(element.text or "")
            elif name == "ring" and 4 * named_count < len(self._rings):
                self._rings[4 * named_count] = key_of(element.text or "#?")
                named_count += 1
            elif name == "worldToTexture" and len(matrix := parse_numbers(element.text)) == 12:
                self._texture_targets[-1] = len(self._projections)
                with np.errstate(all="ignore"):
                    self._projections.append(_FLIP_V @ matrix.reshape(3, 4))
        self._coordinates.convert_if_due()

    def _read_georeferenced(self, data: Element, uri: str, rank: int) -> None:
        """An image that is seen from above is placed as by a world file, from its first pixel's centre."""
        fields = children_by_name(data)
        numbers: Floats = np.empty(0)
        if "orientation" in fields and "referencePoint" in fields:
            point = parse_numbers(positions_of(fields["referencePoint"])[0])
            numbers = np.r_[parse_numbers(fields["orientation"].text), point[:2]]
        elif len(lines := self._read_world_file(uri)) == 6:
            numbers = lines[[0, 2, 1, 3, 4, 5]]
        if (
            len(numbers) != 6
            or not np.abs(numbers).max() < 1e12
            or not np.linalg.det(numbers[:4].reshape(2, 2))
        ):
            self._city.left_out["textures with no usable georeference"] += 1
            return
        projection = np.zeros((3, 4))
        projection[:2, :2] = np.linalg.inv(numbers[:4].reshape(2, 2))
        projection[:, 3] = *(0.5 - projection[:2, :2] @ numbers[4:]), 1
        for target in data.iterchildren("{*}target"):
            self._add_texture_target(target.text, rank, len(self._projections))
        self._projections.append(projection)

    def _read_world_file(self, uri: str) -> Floats:
        suffix = PurePosixPath(uri).suffix
        for world_suffix in f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld":
            with suppress(InputError, OSError):
                world_file = companion_file(self._file, uri.removesuffix(suffix) + world_suffix)
                return parse_numbers(world_file.read_text("latin-1"))
        return np.empty(0)

    def apply(self, polygons: Polygons) -> None:
        """Sets the polygons' materials, textures and texture coordinates."""
        count = len(polygons.ring_counts)
        if len(targets := as_table(self._material_targets, 4)):
            polygons.materials = np.append(targets[:, 3], NONE)[self._best_targets(targets, count)]
        if len(targets := as_table(self._texture_targets, 5)):
            best = self._best_targets(targets, count)
            polygons.textures, projections = np.vstack([targets[:, 3:], (NONE, NONE)])[best].T
            polygons.uv = self._listed_uv(polygons, best)
            if self._projections:
                of_corners = projections.repeat(polygons.ring_counts).repeat(polygons.ring_sizes)
                corners = np.flatnonzero(of_corners != NONE)
                matrices = np.array(self._projections)[of_corners[corners]]
                with np.errstate(all="ignore"):
                    mapped = np.einsum("nij,nj->ni", matrices[..., :3], polygons.vertices[corners])
                    mapped += matrices[..., 3]
                    polygons.uv[corners] = mapped[:, :2] / mapped[:, 2:]

    def _best_targets(self, targets: Integers, polygon_count: int) -> Integers:
        """For each polygon, the row of `targets` that applies, or NONE. A narrow target beats a wide one."""
        polygons, rows, *_ = self._geometry.members_of_named(targets)
        order = np.lexsort((np.bincount(rows)[rows], targets[rows, 2]))
        targeted, firsts = np.unique(polygons[order], return_index=True)
        best = np.full(polygon_count, NONE)
        best[targeted] = rows[order[firsts]]
        return best

    def _listed_uv(self, polygons: Polygons, best: Integers) -> Floats:
        """The texture coordinates that are listed ring by ring, with NaN for the other corners."""
        numbers, counts = self._coordinates.arrays()
        lists = as_table(self._rings, 4)
        targets, positions = lists[:, 2:].T
        rings = self._geometry.find_rings(lists)
        # A list that names no known ring is taken in the order of its polygon's rings.
        targeted = np.full(len(self._texture_targets) // 5 + 1, NONE)
        targeted[best] = np.arange(len(best))
        owners = targeted[targets]
        is_unnamed = (rings == NONE) & (positions < np.append(polygons.ring_counts, 0)[owners])
        rings[is_unnamed] = starts_of(polygons.ring_counts)[owners[is_unnamed]] + positions[is_unnamed]

        used = np.flatnonzero(np.append(best.repeat(polygons.ring_counts), NONE)[rings] == targets)
        used = used[counts[used] >= 2 * polygons.ring_sizes[rings[used]]]
        sizes = polygons.ring_sizes[rings[used]]
        steps, sources = expand_ranges(np.zeros_like(sizes), sizes)
        corners = starts_of(polygons.ring_sizes)[rings[used]][sources] + steps
        firsts = starts_of(counts)[used][sources] + 2 * steps
        uv = np.full((len(polygons.corners), 2), np.nan)
        uv[corners, 0], uv[corners, 1] = numbers[firsts], 1 - numbers[firsts + 1]
        return uv
