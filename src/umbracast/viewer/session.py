"""The viewer's state: what the user is looking at and editing. It is independent of canvases and imgui."""

import copy
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.rendering.debug.debug_views import DebugView
from umbracast.rendering.poses import pose_at
from umbracast.scene import framing, lighting_rigs
from umbracast.scene.lights import Light
from umbracast.scene.observer import EYE_HEIGHT, Observer
from umbracast.scene.optics.camera import Camera
from umbracast.scene.orbit import Orbit, Orbiting
from umbracast.scene.projectors import Outline, Projection, Projector, ViewshedOverlay
from umbracast.scene.scene import Scene
from umbracast.scene.sun import Sun
from umbracast.viewer import aiming, ground_snapping
from umbracast.viewer.controls import Navigator, OrbitControls

#: The seconds for one turn of a light that is set circling in the panel.
_LIGHT_ORBIT_PERIOD = 8


class Session:
    """One scene open in the viewer, with the camera, the clock and the panel's selections."""

    def __init__(self, scene: Scene, controls: OrbitControls, name: str, size: tuple[int, int]) -> None:
        self.scene = scene
        self.name = name
        lighting_rigs.add_default_lighting(scene)
        #: The length of the scene's diagonal, which scales speeds and the ranges of sliders.
        self.extent = vecmath.diagonal(scene.bounds)

        camera = framing.camera_or_default(scene, None, size)
        self.navigator = Navigator(camera, controls, self.extent)
        #: While the camera still matches this, the user has not moved it, and resizing reframes the scene.
        self._initial_view = self.navigator.camera.snapshot()
        self._fitted_to_viewport = False
        if camera.orbit:
            controls.auto_rotate = True
            controls.auto_rotate_speed = (-360 if camera.orbit.clockwise else 360) / camera.orbit.period

        #: The scene's time, in seconds.
        self.time = 0.0
        self.playing = True
        first_caster = next((index for index, light in enumerate(scene.lights) if light.shadow), 0)
        #: The choices of the Learn tab. Its `light` is also the light that the Light tab edits.
        self.debug_view = DebugView(light_index=first_caster)
        #: The shadow filter on the right of a split view, or None if the view is not split.
        self.comparison_filter: str | None = None
        #: Where the view is split, as a fraction of its width.
        self.split = 0.5
        #: The projector or viewshed overlay that the Project tab edits.
        self.projection: Projection | None = next(iter(scene.all_of(Projection)), None)
        #: Whether the view is that of `projection`, instead of the navigator's.
        self.looking_through = False
        #: "observer" or "projector" while one is being placed.
        self.placing: str | None = None
        #: Its position, after the first of the two clicks.
        self.placing_position: Floats | None = None
        #: Its height above the ground, or None if that click was on a roof or a wall.
        self._placing_height: float | None = None
        #: A projector whose camera is to take the aspect ratio of its new source, once that has opened.
        self.projector_to_fit: Projector | None = None
        #: The status line at the foot of the panel.
        self.message = ""

    @property
    def light(self) -> Light:
        """The light that is being edited. A scene that has only a sky has none, and gives a spare one."""
        lights = self.scene.lights or lighting_rigs.default_lighting()[:1]
        return lights[min(self.debug_view.light_index, len(lights) - 1)]

    @property
    def debug_views(self) -> list[DebugView]:
        """The views to render: one, or the left and the right of a split view."""
        last_index = max(len(self.scene.lights) - 1, 0)
        view = replace(self.debug_view, light_index=min(self.debug_view.light_index, last_index))
        return (
            [view, replace(view, shadow_filter=self.comparison_filter)] if self.comparison_filter else [view]
        )

    def camera(self, viewport: tuple[int, int]) -> Camera:
        """Returns the camera to render with, whose picture is no larger than the viewport."""
        if self.projection not in self.scene.items:
            self.projection = None
            self.looking_through = False
        if self.looking_through and self.projection:
            viewpoint = pose_at(self.projection.source_view, self.scene, self.time, self.scene.bounds)
            return aiming.preview_camera(viewpoint, viewport)
        navigator = self.navigator
        if navigator.camera.size != viewport or not self._fitted_to_viewport:
            if navigator.camera.snapshot() == self._initial_view:
                navigator.jump_to(self.scene.camera or framing.frame(self.scene, viewport), viewport)
                self._initial_view = navigator.camera.snapshot()
                self._fitted_to_viewport = True
            navigator.camera.size = viewport
        return navigator.camera

    def frame_all(self) -> None:
        """Moves the camera to show the whole scene, from the direction that it has now."""
        camera = self.navigator.camera
        azimuth, elevation = vecmath.angles_from_direction(-camera.axes[2])
        self.looking_through = False
        self.navigator.jump_to(
            framing.frame(
                self.scene,
                camera.size,
                azimuth=azimuth,
                elevation=elevation,
                vfov=camera.vfov or framing.FRAMING_VFOV,
                orthographic=bool(camera.ortho_height),
            )
        )

    def toggle_orbit(self, light: Light) -> None:
        """Starts or stops a light's circling, without making it jump."""
        center = self.scene.bounds.mean(0)
        if light.orbit:
            light.advance(self.time, center)
            light.orbit = None
        else:
            light.orbit = Orbit(_LIGHT_ORBIT_PERIOD)
            light.advance(-self.time, center)  # a light stores its position at time 0
            self.playing = True

    def start_placing(self, kind: str | None) -> None:
        """Makes the next two clicks place an "observer" or a "projector". None cancels that."""
        self.placing = kind
        self.placing_position = None
        self.looking_through = False

    def place_at(self, point: Floats, ray_direction: Floats) -> None:
        """Takes a click on a surface. The first sets the position, at eye height, and the second the aim."""
        assert self.placing
        if self.placing_position is None:
            height = min(EYE_HEIGHT, 0.1 * self.extent)  # lower in a very small scene
            if self.placing == "projector":  # higher in a very large one, so that its picture shows
                height = max(height, 0.002 * self.extent)
            ground = ground_snapping.ground_at(self.scene, point, self.extent)
            self._placing_height = None if ground is None else height
            # Off the ground, the position is moved a little towards the camera, in case this is a wall.
            foot = point - 0.1 * height * ray_direction if ground is None else np.r_[point[:2], ground]
            self.placing_position = foot + np.array([0, 0, height])
        else:
            projection = aiming.create_projection(self.placing, self.placing_position, point)
            if isinstance(observer := projection.source_view, Observer) and self._placing_height:
                # Clamped, it follows the ground as it is moved, and stands where a study would put it.
                observer.position, observer.height = observer.position[:2], self._placing_height
            self.projection = self.scene.add(projection)
            self.start_placing(None)

    def capture_scene(self, viewport: tuple[int, int]) -> Scene:
        """Returns a copy of the scene whose time 0 is this moment, and whose camera is the present view."""
        center = self.scene.bounds.mean(0)
        controls = self.navigator.controls
        captured = copy.copy(self.scene)
        captured.items = [_advance_item(item, self.time, center) for item in self.scene.items]
        captured.camera = _advance_item(copy.copy(self.camera(viewport)), self.time, center)
        if controls.auto_rotate and controls.auto_rotate_speed and not self.looking_through:
            speed = controls.auto_rotate_speed
            captured.camera.orbit = Orbit(360 / abs(speed), clockwise=speed < 0)
        return captured

    def unused_path(self, suffix: str) -> Path:
        """Returns a numbered path in the current folder at which there is no file yet."""
        paths = (Path(f"{self.name}-view-{number}{suffix}") for number in itertools.count(1))
        return next(path for path in paths if not path.exists()).absolute()


def _advance_item(item: Any, time: float, center: Floats) -> Any:
    """Returns a copy of an item that is at time 0 what the item is at `time`, or a static item itself."""
    if isinstance(item, Sun) and item.speed:
        sun = copy.copy(item)
        sun.time = item.moment(time)
        return sun
    if isinstance(item, Orbiting) and item.orbit:
        orbiting = copy.copy(item)
        orbiting.advance(time, center)
        return orbiting
    if isinstance(item, Projector):
        projector = copy.copy(item)
        projector.camera = _advance_item(item.camera, time, center)
        projector.offset = item.offset + time
        return projector
    if isinstance(item, ViewshedOverlay | Outline):
        overlay = copy.copy(item)
        overlay.viewpoint = _advance_item(item.viewpoint, time, center)
        return overlay
    return item
