"""Decides what each feature of a layer is, and builds one mesh of all the buildings."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, warn
from umbracast.geo import geodesy
from umbracast.io.geo.vector import shapes
from umbracast.io.geo.vector.buildings.blocks import Outlines, Triangles, extrude
from umbracast.io.geo.vector.buildings.faces import Surfaces
from umbracast.io.geo.vector.buildings.fields import FootprintFields, is_from_osm
from umbracast.io.geo.vector.buildings.part_files import RAISED_WHOLE, BuildingParts
from umbracast.io.geo.vector.buildings.parts import replace_outlines
from umbracast.io.geo.vector.buildings.tags import Tags
from umbracast.io.geo.vector.layer import Features
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.mesh import Mesh, check_triangle_count
from umbracast.scene.meshes.model import Model

_BUILDING_COLOR = "#ece6dc"
#: Metres. Faces count from the ground if the lowest z of most buildings is this near to 0.
_GROUND_TOLERANCE = 0.01
#: Overture's layers have these fields, or some of them, even where they are empty.
_OVERTURE_FIELDS = ("version", "is_underground", "min_height", "num_floors", "min_floor")
#: How many of a layer's fields a message lists.
_MAX_LISTED_FIELDS = 40


class BuildingLayer:
    """Turns a layer into buildings. The arguments are those of `read_footprints`, with `unit` in metres.

    Each array attribute has an entry for each feature.
    """

    def __init__(
        self,
        file: Path,
        features: Features,
        *,
        crs: object,
        unit: float | None,
        height_field: str | None,
        default_height: float | None,
        storey_height: float,
    ) -> None:
        self._file = file
        self._default_height = default_height
        self._storey_height = storey_height
        self._crs = _choose_crs(features, crs)
        self._geometries = shapes.contiguous(features.geometries, self._crs)
        self._tags = tags = Tags(features.fields, len(features.geometries))
        self._z_unit = unit or (geodesy.height_unit(self._crs) if self._crs else 1.0)
        # OpenStreetMap's bare numbers are metres, even after the layer is reprojected to a CRS in feet.
        is_metric = not unit and self._z_unit != 1 and is_from_osm(tags)
        self._fields = FootprintFields(tags, 1.0 if is_metric else self._z_unit, storey_height)
        self._notes: list[str] = []

        uses_z = height_field in ("z", "Z") and not tags.has("z")
        self._tops, self._bases, self._is_from_storeys = self._fields.heights(
            None if uses_z else height_field
        )
        self._surfaces = self._find_surfaces()
        z_range: Floats = self._surfaces.z_range() if self._surfaces else np.zeros((2, tags.count))
        self._lowest: Floats = z_range[0]
        self._highest: Floats = z_range[1]
        #: Whether a KML polygon's z counts from the ground, or from the sea. If neither, it has no meaning.
        self._is_relative = tags.is_any_of("altitudeMode", ["relativetoground"]) & (self._highest > 0)
        self._is_absolute = tags.is_any_of("altitudeMode", ["absolute"]) & (self._highest != 0)
        #: Whether the polygon is a roof at its own z, with walls down to the ground.
        self._is_roof = tags.is_any_of("extrude", ["1", "true"]) & (self._is_relative | self._is_absolute)
        if uses_z:
            self._is_roof |= self._highest > 0
        elif height_field:
            self._is_roof &= np.isnan(self._tops)

    def build(self) -> Model:
        is_wanted = self._select_buildings()
        is_faces = is_wanted & self._are_faces()
        outlines, owners = self._find_outlines(is_wanted & ~is_faces, is_faces.any())
        ids = self._fields.ids()[owners]
        # Overture publishes parts in a file of their own, without the buildings that they name.
        is_parts_file = (
            self._tags.has("building_id")
            and self._tags.has(*_OVERTURE_FIELDS)
            and not self._tags.has("has_parts")
        )
        if is_parts_file:
            ids = self._tags.texts("building_id", "id")
        groups: list[tuple[Triangles, Integers, Integers]] = []
        is_absolute = self._is_absolute & self._is_roof & is_wanted
        if self._surfaces and is_faces.any():
            triangles, buildings = self._surfaces.triangulate(is_faces)
            is_absolute |= is_faces & self._count_from_sea(triangles, buildings)
            if is_absolute.any():
                buildings = triangles.polygons  # Nothing is moved, so each feature can keep its own id.
            groups.append((triangles, buildings, np.arange(self._tags.count)))
            self._note(is_faces.sum(), "read as 3D faces")
        if len(outlines.polygons):
            triangles = self._extrude(outlines, is_absolute, is_faces)
            groups.append(
                (triangles, outlines.buildings[triangles.polygons], _features_of_buildings(outlines))
            )
        if not groups:
            raise InputError("nothing is left of its buildings once their parts are taken out")
        if is_absolute.any() and (is_faces & self._is_relative).any():
            raise _mixed_altitudes_error()
        mesh = _merge(groups, ids)
        mesh.buildings = bool(
            len(outlines.polygons) or (self._surfaces and self._surfaces.has_walls(is_faces))
        )
        self._report_faults(is_wanted & ~is_faces)
        datum = "ground"
        if is_absolute.any():
            datum = geodesy.vertical_datum(self._crs) if self._crs else "sea"
        return (BuildingParts if is_parts_file else Model)(
            [mesh], crs=self._crs, datum=datum, note="; ".join(self._notes)
        )

    def _find_surfaces(self) -> Surfaces | None:
        with_z = self._geometries[shapely.has_z(self._geometries)]
        if not shapely.get_num_coordinates(with_z).any():
            return None
        x, y = shapely.total_bounds(with_z).reshape(2, 2).mean(0)
        scale = geodesy.metres_per_unit(geodesy.as_crs(self._crs), x, y)
        return Surfaces(self._geometries, np.r_[scale, self._z_unit])

    def _select_buildings(self) -> Any:
        """Whether each feature is a building or a part, above the ground."""
        has_height = ~np.isnan(self._tops) | (self._highest > 0)
        is_building = self._fields.is_building(has_height)
        is_underground = is_building & self._fields.is_underground(~np.isnan(self._tops))
        is_polygon = shapely.get_dimensions(self._geometries) == 2
        self._note((is_polygon & ~is_building).sum(), "left out as not a building")
        self._note((is_polygon & is_underground).sum(), "left out as underground")
        is_wanted = is_building & ~is_underground
        if not (is_wanted & is_polygon).any():
            raise InputError("none of its polygons is tagged as a building that is above the ground")
        return is_wanted

    def _are_faces(self) -> Any:
        if not self._surfaces:
            return np.zeros(self._tags.count, bool)
        has_height = ~np.isnan(self._tops)
        could_be_raised = has_height | bool(self._default_height)
        is_in_the_air = (self._is_relative & ~has_height) | (self._is_absolute & ~could_be_raised)
        is_faces = self._surfaces.are_faces(could_be_raised | self._is_roof) | is_in_the_air
        return is_faces & ~self._is_roof

    def _count_from_sea(self, triangles: Triangles, buildings: Integers) -> Any:
        """Whether each feature's faces have a z above the sea. If most buildings start at 0, none has."""
        lowest = np.full(self._tags.count, np.nan)
        np.fmin.at(lowest, buildings, self._lowest[triangles.polygons])
        starts_at_zero = np.abs(lowest[~np.isnan(lowest)]) < _GROUND_TOLERANCE
        return self._is_absolute | (~self._is_relative & (starts_at_zero.mean() < 0.5))

    def _find_outlines(self, is_chosen: Any, may_be_empty: bool) -> tuple[Outlines, Integers]:
        """Returns the polygons to raise, and each feature's building. It fills in the missing heights."""
        polygons, features = shapes.valid_polygons_in(np.where(is_chosen, self._geometries, None))
        if not (len(polygons) or may_be_empty):
            raise InputError("there are no polygons in it")
        if skipped := is_chosen.sum() - self._count(features):
            warn(f"{self._file}: {skipped:,} features that are not polygons are left out")
        outlines, owners, is_replaced, is_overall_height = replace_outlines(
            Outlines(polygons, features, np.arange(len(polygons))),
            self._fields.is_part(),
            self._stated_owners(),
            self._tops,
        )
        self._note(is_replaced.sum(), "replaced by parts")
        lacks_parts = is_chosen & ~is_replaced & self._tags.is_any_of("has_parts", ["true", "1", "t"])
        self._note(lacks_parts.sum(), RAISED_WHOLE)

        sources = np.where(np.isnan(self._tops), owners, np.arange(len(owners)))
        self._tops, self._is_from_storeys = self._tops[sources], self._is_from_storeys[sources]
        self._tops[is_overall_height] = np.nan
        if not self._default_height:
            is_unknown = (is_replaced & np.isnan(self._tops))[outlines.features]
            self._note(
                self._count(outlines.features[is_unknown]),
                "left out where no part covers it, for want of a height there",
            )
            outlines = Outlines(*(column[~is_unknown] for column in outlines))
        self._fill_heights(np.flatnonzero(np.bincount(outlines.features, minlength=1)))
        return outlines, owners

    def _stated_owners(self) -> Integers:
        """For each feature, the other one whose id is its `building_id`, or -1."""
        if not self._tags.has("building_id"):
            return np.full(self._tags.count, -1)
        indices = {name: index for index, name in enumerate(self._tags.texts("id")) if name}
        owners = np.array([indices.get(name, -1) for name in self._tags.texts("building_id")])
        return np.where(owners == np.arange(len(owners)), -1, owners)

    def _fill_heights(self, features: Integers) -> None:
        """Gives the default height to those of the features that have none, or refuses them."""
        features = features[~self._is_roof[features]]
        missing = features[np.isnan(self._tops[features])]
        if len(missing) and not self._default_height:
            faults = [self._fields.faults[index] for index in missing if index in self._fields.faults]
            cause = f" ({faults[0]}, which is not a height)" if faults else ""
            z_advice = ', which may be "z" for the polygons\' own' if self._highest[missing].any() else ""
            raise InputError(
                f"{len(missing):,} of {len(features):,} footprints have no height{cause}; give "
                f"`default_height=`, or name a field with `height_field=`{z_advice}. "
                f"The fields are: {', '.join(self._tags.titles[:_MAX_LISTED_FIELDS]) or 'none'}"
            )
        self._tops[missing] = self._default_height
        self._is_from_storeys[missing] = False
        for count, origin in (
            (self._is_from_storeys[features].sum(), f"from storeys of {self._storey_height:g} m"),
            (len(missing), f"by default, at {self._default_height or 0:g} m"),
        ):
            if count:
                self._notes.append(f"{count:,} of {len(features):,} heights {origin}")

    def _extrude(self, outlines: Outlines, is_absolute: Any, is_faces: Any) -> Triangles:
        """Raises the outlines. If other features have a z above the sea, these are given one too."""
        polygons, features, _ = outlines
        is_roof = self._is_roof[features]
        tops = np.where(is_roof, np.nan, self._tops[features])
        bases = np.where(self._bases[features] < tops, self._bases[features], 0)
        self._note(
            self._count(features[self._bases[features] >= tops]),
            "raised from the ground, having a base above the top",
        )
        is_above_sea = is_absolute[features]
        if is_above_sea.any():
            stated_bases = self._highest[features] - self._tops[features]
            sea_level = np.minimum(0, self._lowest[features] - 1)
            bases = np.where(is_above_sea, np.where(np.isnan(stated_bases), sea_level, stated_bases), bases)
            self._note(
                self._count(features[is_above_sea & np.isnan(stated_bases)]),
                "extruded down to sea level, so that a terrain must give the ground",
            )
        triangles = extrude(polygons, bases, tops, self._z_unit)
        if is_absolute.any() and not is_above_sea.all():
            grounds = np.zeros(len(triangles.vertices))
            levels = np.where(is_above_sea, 0, self._ground_levels(outlines, is_absolute & is_faces))
            grounds[triangles.faces] = levels[triangles.polygons, None]
            triangles.vertices[:, 2] += grounds
        return triangles

    def _ground_levels(self, outlines: Outlines, is_absolute_faces: Any) -> Floats:
        """For each outline, its own z, or else the lowest z of the nearest building that is made of faces."""
        levels = np.where(self._is_roof, 0, self._lowest)[outlines.features]
        if not is_absolute_faces.any():
            raise _mixed_altitudes_error()
        is_unknown = levels == 0
        nearest = shapely.STRtree(shapely.envelope(self._geometries[is_absolute_faces])).nearest(
            outlines.polygons[is_unknown]
        )
        levels[is_unknown] = self._lowest[is_absolute_faces][nearest]
        self._note(self._count(outlines.features[is_unknown]), "stood level with the nearest 3D building")
        return levels

    def _report_faults(self, is_chosen: Any) -> None:
        if faults := [fault for index, fault in sorted(self._fields.faults.items()) if is_chosen[index]]:
            self._note(len(faults), f"with a value that is not a height, and is ignored ({faults[0]})")
            warn(f"{self._file}: {self._notes[-1]}")

    def _note(self, count: int, fate: str) -> None:
        if count:
            self._notes.append(f"{count:,} feature{'s' * int(count > 1)} {fate}")

    @staticmethod
    def _count(features: Integers) -> int:
        """How many different features these are."""
        return int(np.count_nonzero(np.bincount(features)))


def _mixed_altitudes_error() -> InputError:
    return InputError(
        "some of its polygons count from the sea and others from the ground; put each kind in a folder, "
        "and choose one with `layer=`"
    )


def _choose_crs(features: Features, default_crs: object) -> str | None:
    """Returns the file's CRS, or else the default. With neither, coordinates like degrees are refused."""
    polygons = features.geometries[shapely.get_dimensions(features.geometries) == 2]
    xy = shapely.get_coordinates(polygons)
    if not len(xy):
        raise InputError("there are no polygons in it")
    # GeoJSON that names no CRS is said to be in WGS 84, even if its coordinates cannot be degrees.
    is_impossible = geodesy.is_geographic(geodesy.as_crs(features.crs or None)) and np.abs(xy).max() > 360
    if features.crs and not is_impossible:
        return features.crs
    if default_crs:
        return str(default_crs)
    boxes = shapely.bounds(shapes.polygons_in(polygons)[0])
    geodesy.check_not_degrees(vecmath.bounding_box(xy), float(np.median(boxes[:, 2:] - boxes[:, :2])))
    return None


def _features_of_buildings(outlines: Outlines) -> Integers:
    """For each index of a building, one of its features."""
    features = np.zeros(outlines.buildings.max() + 1, int)
    features[outlines.buildings] = outlines.features
    return features


def _merge(groups: list[tuple[Triangles, Integers, Integers]], ids: Any) -> Mesh:
    """Joins groups of triangles, each with the object of every face and the feature of every object."""
    vertices: list[Floats] = []
    faces, objects = [], []
    features = np.empty(0, int)
    for triangles, group_objects, group_features in groups:
        faces.append(triangles.faces + sum(map(len, vertices)))
        vertices.append(triangles.vertices)
        objects.append(group_objects + len(features))
        features = np.r_[features, group_features]
    check_triangle_count(sum(map(len, faces)))
    return Mesh(
        np.concatenate(vertices),
        np.concatenate(faces),
        material=Material(_BUILDING_COLOR, specular=0),
        objects=np.concatenate(objects),
        ids=ids[features].astype(str),
    )
