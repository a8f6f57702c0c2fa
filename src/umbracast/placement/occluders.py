"""What blocks light and sight in the exact queries: the meshes, and a terrain or a sloping assumed ground."""

from umbracast.errors import InputError
from umbracast.geo.enu import EnuFrame
from umbracast.placement.assumed_slope import AssumedSlope
from umbracast.placement.ground import find_ground, ground_donor
from umbracast.placement.slope_screening import may_slope
from umbracast.raycast.scene_bvh import SceneBvh, scene_bvh
from umbracast.scene.scene import Scene


def occluder_bvh(enu: EnuFrame, *, for_light: bool = False, terrain: bool = True) -> SceneBvh:
    """The BVH of what blocks sight, or `for_light` light. A terrain or an assumed slope is its last mesh.

    Without `terrain`, the caller is left to test the scene's terrain as a raster.
    """
    scene = enu.scene
    bvh = scene_bvh(enu.with_full_terrain() if terrain else enu.meshes_only(), for_light=for_light)
    # That BVH is replaced whenever a mesh changes, so as a key it saves a second pass over the meshes.
    key = bvh.caster, scene.ground_level
    if slope := scene.cached(f"slope_of_bvh{for_light}", key, lambda: blocking_slope(scene)):
        return scene_bvh(enu.with_surface(slope, slope.mesh), for_light=for_light)
    return bvh


def occluding_meshes(enu: EnuFrame) -> Scene:
    """The meshes in the frame and any assumed slope, of which `occluder_bvh` without the terrain is built."""
    slope = blocking_slope(enu.scene)
    return enu.with_surface(slope, slope.mesh) if slope else enu.meshes_only()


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
