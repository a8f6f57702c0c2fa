"""An area on the map that is asked about as a whole."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from umbracast.errors import InputError
from umbracast.scene import values
from umbracast.scene.tracking import Checked, Tracked
from umbracast.scene.values import Floats


def _shape(value: object) -> Any:
    import shapely.geometry

    if hasattr(value, "__geo_interface__") or isinstance(value, dict):
        shape = shapely.geometry.shape(value)
    elif len(corners := values.floats(None, 2)(value)) >= 3:
        shape = shapely.Polygon(corners)
    else:
        raise values.expected("three or more corners", value)
    shape = shapely.make_valid(shapely.force_2d(shape), method="structure", keep_collapsed=False)
    if not shape.area:
        raise InputError("it has no area")
    return shape


def _density(value: object) -> float | str:
    return value if isinstance(value, str) else values.number(0)(value)


@dataclass(eq=False)
class Zone(Tracked):
    #: In the scene's coordinates: corners (N, 2), or a Shapely or GeoJSON polygon.
    shape: Checked[Any] = Checked(_shape)
    name: Checked[str] = Checked(values.instance_of(str), "Zone")
    _: KW_ONLY
    #: For coverage: the pixels a metre, or the level's name, that this share of its open ground must have.
    density: Checked[float | str | None] = Checked(values.optional(_density), None)
    share: Checked[float] = Checked(values.share, 1.0)

    @property
    def rings(self) -> list[Floats]:
        import shapely

        return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(self.shape))]
