"""What blocks light and sight in the exact queries: the meshes, and a terrain or a sloping assumed ground."""

from umbracast.errors import InputError
from umbracast.geo.enu import EnuFrame
from umbracast.placement.assumed_slope import AssumedSlope
from umbracast.placement.ground import find_ground, ground_donor
from umbracast.placement.slope_screening import may_slope
from umbracast.scene.scene import Scene


def occluders(enu: EnuFrame) -> Scene:
    """The frame's scene in that frame. A terrain or a sloping assumed ground is its last mesh."""
    if slope := blocking_slope(enu.scene):
        return enu.with_surface(slope, slope.mesh)
    return enu.with_full_terrain()


def blocking_slope(scene: Scene) -> AssumedSlope | None:
    """The scene's assumed ground, if it slopes. A level one comes between no two points that are above it."""
    if scene.ground_level is not None or scene.terrain:
        return None

    def find() -> AssumedSlope | None:
        if donor := ground_donor(scene):
            return blocking_slope(donor)
        try:
            return find_ground(scene).slope if may_slope(scene) else None
        except InputError:  # A block may be the land. Whatever needs to know raises this again.
            return None

    return scene.cached("blocking_slope", scene.geometry_state(), find)
