"""The camera and lights that a scene gets when it brings none."""

import copy
import math

import numpy as np

from umbracast.errors import about
from umbracast.scene import space, values
from umbracast.scene.camera import DEFAULT_SIZE, Camera
from umbracast.scene.geo.local import Local
from umbracast.scene.geo.warping import carried
from umbracast.scene.lights import DirectionalLight, Light
from umbracast.scene.mesh import Mesh
from umbracast.scene.model import Placement
from umbracast.scene.scene import Scene
from umbracast.scene.sky.site import Site
from umbracast.scene.sky.sun import Sun, expose
from umbracast.scene.values import Floats

FRONT = 148.0  # models face south, so this azimuth shows their front and one side
FRAMING_VFOV = 30.0
_FILL = 0.86  # the share of the picture that a framed scene spans
_OUTLINE_POINTS = 200_000
_SPECKS = 0.002  # the faces' area, as a share of the square of the scene's size


def studio_lights(azimuth: float = FRONT) -> list[Light]:
    """A soft key light and two shadowless fill lights, set for a camera at this azimuth from the scene."""
    sun = DirectionalLight.from_angles
    return [
        sun(azimuth + 62, 48, intensity=0.85, color=(1, 0.98, 0.95), angular_diameter=5),
        sun(azimuth - 40, 18, intensity=0.3, color=(0.94, 0.97, 1), shadow=None),
        sun(azimuth + 185, 35, intensity=0.25, color=(0.96, 0.98, 1), shadow=None),
    ]


def daylight(azimuth: float, elevation: float) -> list[Light]:
    """The sun at its real size, and a blue sky."""
    sun = DirectionalLight.from_angles(azimuth, elevation)
    expose(sun, elevation)
    return [sun, sky_light(azimuth + 180)]


def sky_light(azimuth: float) -> Light:
    return DirectionalLight.from_angles(azimuth, 55, intensity=0.2, color=(0.8, 0.88, 1), shadow=None)


def bring_sun(scene: Scene, site: Site, time: object) -> Sun:
    """Makes the scene's first directional light the real sun, or if it has no lights, adds that and a sky."""
    main = next(iter(scene.all_of(DirectionalLight)), None)
    if isinstance(main, Sun):
        sun = copy.copy(main)
        sun.site, sun.time = site, time
        sun.moment()
    else:
        sun = Sun.like(main, site, time) if main else Sun(site, time, atmosphere=True)
    if main:
        scene.items[scene.items.index(main)] = sun
    else:
        scene.items += [sun] if scene.lights else [sun, sky_light(180 * (site.latitude < 0) - site.heading)]
    return sun


def lights_of(scene: Scene) -> list[Light]:
    return scene.lights or _STUDIO


def camera_for(scene: Scene, camera: Camera | None, size: tuple[int, int]) -> Camera:
    """`camera`, the scene's own or one that frames it, taking pictures of this size."""
    camera = camera or scene.camera
    return camera.resized(size) if camera else frame(scene, size)


def frame(
    scene: Scene,
    size: tuple[int, int] = DEFAULT_SIZE,
    *,
    azimuth: float = FRONT,
    elevation: float | None = None,
    vfov: float = FRAMING_VFOV,
    orthographic: bool = False,
    all_round: bool = False,
) -> Camera:
    """A camera that just shows the whole scene, from this azimuth and elevation.

    With `all_round`, the scene stays in view while the camera circles its target.
    """
    earthly = Local(values.instance_of(Scene)(scene))
    bounds = earthly.drawn.bounds
    middle, reach = bounds.mean(0), space.diagonal(bounds)
    if elevation is None:
        elevation = (
            32 if bounds[1, 2] - bounds[0, 2] < 0.2 * reach else 22
        )  # flat scenes read best from above
    with about("elevation"):
        elevation = values.number(-90, 90)(elevation)
    forward = -space.bearing(values.finite(azimuth), elevation)
    roll = (azimuth + 180) % 360 if elevation == 90 else 0
    camera = Camera(middle - forward * reach, middle, vfov=vfov, size=size, roll=roll)
    points = _outline(scene, earthly.drawn.placements(), bounds) - middle
    if all_round:
        points = _swept(points)
    local = points @ camera.axes.T
    slopes = _FILL * np.divide(camera.size, 2) / camera.focal
    # Each side of the view is a plane that slides in until it touches a point.
    lean = 0 if orthographic else local[:, 2:] * slopes
    low, high = space.box_of(local[:, :2] + lean)[0], space.box_of(local[:, :2] - lean)[1]
    shift = np.zeros(2) if all_round else (low + high) / 2
    needed = float((np.maximum(high - shift, shift - low) / slopes).max())
    distance = max(needed, 0.05 * reach - local[:, 2].min())
    if orthographic:
        camera.ortho_height, distance = 2 * max(needed, 1e-3 * reach) * slopes[1] / _FILL, 4 * reach
    camera.position, camera.target = middle + np.array([[*shift, -distance], [*shift, 0]]) @ camera.axes
    return carried(camera, earthly.positions)


def close_up(scene: Scene) -> Camera | None:
    """A view of the largest building, where buildings lie so far apart that all at once would be specks."""
    if scene.terrain or not scene.meshes or any(mesh.objects is None for mesh in scene.meshes):
        return None
    meshes = Local(scene).bare.meshes
    corners = np.concatenate([mesh.vertices[mesh.faces] for mesh in meshes])
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    if areas.sum() > _SPECKS * space.diagonal(space.box_of(corners)) ** 2:
        return None
    owners = np.concatenate([np.asarray(mesh.objects) for mesh in meshes])
    box = space.box_of(corners[owners == np.bincount(owners, areas).argmax()])
    near = corners[np.linalg.norm(corners[:, 0] - box.mean(0), axis=1) < 3 * space.diagonal(box)].reshape(
        -1, 3
    )
    return carried(frame(Scene([Mesh(near, np.arange(len(near)).reshape(-1, 3))])), Local(scene).positions)


def _outline(scene: Scene, placements: list[Placement], bounds: Floats) -> Floats:
    """Points that span the meshes, and the shadows that they throw on the ground."""
    spans = [bounds.mean(0)[None]]
    for placement in placements:
        vertices, matrices = placement.mesh.used_vertices(), placement.matrices()
        if len(vertices) * len(matrices) * len(placements) > 20 * _OUTLINE_POINTS and len(matrices) > 1:
            vertices = space.corners(space.box_of(vertices))
        if scene.terrain and placement is placements[-1]:
            spans.append(vertices[:: 1 + len(vertices) // _OUTLINE_POINTS])
        elif len(vertices) * len(matrices) > _OUTLINE_POINTS:
            spans.append(space.corners(placement.bounds()))
        else:
            spans.append(space.transform(matrices, vertices).reshape(-1, 3))
    points = np.concatenate(spans)
    for light in lights_of(scene) if scene.ground else ():
        if isinstance(light, DirectionalLight) and light.shadow and space.angles(light.direction)[1] < -25:
            drop = (bounds[0, 2] - points[:, 2:]) / light.direction[2]
            return np.concatenate([points, points + drop * light.direction])
    return points


def _swept(points: Floats) -> Floats:
    """The rims of the upright cylinder that the points stay in as they turn about the z axis."""
    radius = math.sqrt(float((points[:, :2] ** 2).sum(1).max()))
    rim = space.bearing(np.arange(0, 360, 10), 0) * radius
    return np.concatenate([rim + np.array([0, 0, z]) for z in (points[:, 2].min(), points[:, 2].max())])


_STUDIO = studio_lights()
