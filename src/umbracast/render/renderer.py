"""Draws scenes, and keeps whatever the next frame can use again."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from umbracast.errors import about
from umbracast.render import props
from umbracast.render.cache import FrameCache
from umbracast.render.commands import Commands, FrameStats
from umbracast.render.device import COLOR, Surface, device_lock
from umbracast.render.shading import Lit, Shading
from umbracast.render.shadows import Shadows
from umbracast.render.stage import Stage
from umbracast.render.view import View
from umbracast.scene import staging, values
from umbracast.scene.camera import Camera
from umbracast.scene.lights import Light
from umbracast.scene.model import Placement
from umbracast.scene.scene import Scene
from umbracast.scene.values import Floats, Pixels


class Renderer:
    """Holds meshes, shadow maps and the camera's view on the device, and redraws only what has changed.

    Every method takes the scene's own camera when given none, or else frames the scene.
    `time` is in seconds, and drives animation.
    """

    def __init__(self, *, antialias: bool = True) -> None:
        self.antialias = antialias
        with device_lock:
            self._reset()

    @property
    def adapter(self) -> str:
        """The name, interface and kind of the adapter in use."""
        return self._commands.device.description

    @property
    def stats(self) -> FrameStats:
        """The work that the last call took."""
        return self._commands.stats

    def render(self, scene: Scene, camera: Camera | None = None, *, time: float = 0.0) -> Pixels:
        """The picture, as sRGB bytes (height, width, 4) with straight alpha."""
        with self._showing(scene, time):
            return self._commands.read(self._picture(scene, camera, time), np.uint8, 4)

    def depth(self, scene: Scene, camera: Camera | None = None, *, time: float = 0.0) -> Floats:
        """Metres along the camera's axis to the nearest mesh at each pixel's centre, or `inf`."""
        with self._showing(scene, time, aside=True):
            return self._view(self._camera(scene, camera, time), [self._stage], antialias=False).depth()

    def visibility(self, scene: Scene, camera: Camera | None, light: Light, *, time: float = 0.0) -> Floats:
        """The share of `light`, 0 to 1, that reaches the opaque surface at each pixel's centre.

        It is 0 on faces turned away, outside a spot's cone, and where there is no surface.
        """
        with self._showing(scene, time, aside=True):
            light = self._light(light, time)
            view = self._staged_view(scene, self._camera(scene, camera, time), [], antialias=False)
            return self._shading.visibility(view.layers[0], Lit(light, self._shadows.filter_of(light, view)))

    def shadow_map(
        self, scene: Scene, light: Light, camera: Camera | None = None, *, time: float = 0.0
    ) -> Floats:
        """The light's depth map: linear, from 0 at the light's end of the scene to 1 where nothing casts.

        A directional light's covers every caster or, given a camera, holds the cascades for its view,
        two to a row. A point light's holds the faces +x, +y, +z above -x, -y, -z.
        """
        with self._showing(scene, time, aside=True):
            view = None
            if camera:
                view = self._staged_view(scene, self._camera(scene, camera, time), [], antialias=False)
            return self._shadows.map_of(self._light(light, time), view).read()

    def _reset(self) -> None:
        self._commands = Commands()
        self._stage, self._props = Stage(self._commands), Stage(self._commands)
        self._cache = FrameCache()
        self._shadows = Shadows(self._commands, self._stage, self._cache)
        self._shading = Shading(self._commands, self._cache)

    @contextmanager
    def _showing(self, scene: Scene, time: float, *, aside: bool = False) -> Iterator[None]:
        """Brings the meshes up to date. Work done `aside` leaves the last picture's caches alone."""
        with about("scene"):
            values.instance_of(Scene)(scene)
        with about("time"):
            values.finite(time)
        with device_lock:
            try:
                self._commands.stats = FrameStats()
                self._stage.show(scene.placements())
                yield
                self._cache.sweep(aside=aside)
                self._commands.trim()
            except BaseException:
                self._reset()  # passes may be half recorded, and caches may count on them
                raise

    def _camera(self, scene: Scene, camera: Camera | None, time: float) -> Camera:
        with about("camera"):
            camera = values.optional(values.instance_of(Camera))(camera) or scene.camera
        if camera is None:
            key = "framing", self._stage.state, scene.ground, *(light.version for light in scene.lights)
            camera = self._cache.get(key, lambda: staging.frame(scene))
        return camera.at(time, self._stage.bounds.mean(0))

    def _light(self, light: Light, time: float) -> Light:
        with about("light"):
            return values.instance_of(Light)(light).at(time, self._stage.bounds.mean(0))

    def _staged_view(self, scene: Scene, camera: Camera, lights: list[Light], *, antialias: bool) -> View:
        bounds, eye = self._stage.bounds, camera.position
        extras = props.markers(self._cache, lights, bounds, eye)
        if scene.ground and not self._stage.is_empty:
            extras += props.ground(self._cache, bounds, eye)
        self._props.show([Placement(mesh) for mesh in extras])
        return self._view(camera, [self._stage, self._props], antialias=antialias)

    def _view(self, camera: Camera, stages: list[Stage], *, antialias: bool) -> View:
        key = "view", camera.snapshot(), antialias, *(stage.state for stage in stages)
        return self._cache.get(key, lambda: View(self._commands, stages, camera, antialias))

    def _picture(self, scene: Scene, camera: Camera | None, time: float) -> Surface:
        lights = [self._light(light, time) for light in staging.lights_of(scene)]
        view = self._staged_view(scene, self._camera(scene, camera, time), lights, antialias=self.antialias)
        lit = [Lit(light, self._shadows.filter_of(light, view)) for light in lights]
        shaded = self._commands.pool.borrow(view.layers[0].size, COLOR)
        for index, layer in enumerate(view.layers):
            self._shading.shade(layer, lit, shaded, scene.ambient, scene.background, over=index > 0)
        return view.resolve(shaded, opaque=scene.background is not None)


def render(
    scene: Scene, camera: Camera | None = None, *, size: tuple[int, int] | None = None, time: float = 0.0
) -> Pixels:
    """One antialiased RGBA picture. A scene with no camera is framed, and one with no light is lit.

    `size` replaces the camera's. For many frames a `Renderer` is faster, as it keeps its work.
    """
    if size is not None:
        camera = staging.camera_for(scene, camera, size)
    return Renderer().render(scene, camera, time=time)
