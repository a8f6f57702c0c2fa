"""The viewer's event loop, which every host runs. It redraws only when something has changed."""

import time
from collections.abc import Hashable
from typing import Any

import numpy as np
from imgui_bundle import imgui
from rendercanvas.utils.asyncs import sleep

from umbracast.core.tracking import Tracked, latest_version
from umbracast.core.validate import MAX_IMAGE_SIDE
from umbracast.errors import UmbracastError
from umbracast.io.images import save_image
from umbracast.io.scene_file.writer import save_scene
from umbracast.rendering.canvas_renderer import CanvasRenderer, RenderedViews
from umbracast.rendering.lighting.frame_lighting import Quality
from umbracast.scene.projectors import Outline, Projection, Projector
from umbracast.scene.scene import Item
from umbracast.scene.sun import Sun
from umbracast.viewer.dynamic_resolution import FULL_QUALITY, DynamicResolution, QualityLevel
from umbracast.viewer.panel import annotations, theme
from umbracast.viewer.panel.sidebar import WIDTH, Sidebar
from umbracast.viewer.pointer import Event, PointerInput
from umbracast.viewer.session import Session

_POINTER_EVENTS = ("pointer_down", "pointer_up", "pointer_move", "double_click", "wheel")
_KEY_EVENTS = ("key_down", "key_up", "char")
#: The seconds without a change after which the picture is redrawn at full quality.
_REFINE_DELAY = 0.2
#: The seconds for which a picture at rest is sampled before the viewer looks for input again.
_REFINE_SLICE = 0.1
#: imgui handles one click or key in a frame, and may need a second frame to lay out what that opened.
_PANEL_FRAMES_PER_EVENT = 2
#: The limit on frames a second while the viewer is in use.
_ACTIVE_FPS = 60
#: The limit while it is idle, which is lower to save processor time.
_IDLE_FPS = 12
#: The seconds without a frame after which the viewer counts as idle.
_IDLE_DELAY = 2
#: The seconds between checks for changes while it is idle.
_IDLE_POLL_INTERVAL = 0.25
#: The most seconds that animation advances in one step, so that a stall does not cause a jump.
_MAX_TIME_STEP = 0.5


class App:
    """Draws a session's scene and the panel on a rendercanvas canvas, and handles the canvas's events."""

    def __init__(self, canvas: Any, session: Session) -> None:
        self.canvas = canvas
        self.session = session
        self.renderer = CanvasRenderer(canvas)
        theme.apply()
        # imgui's tabs miss a click that arrives in the same frame as the pointer's move. For a touch
        # screen, imgui spends a frame on the move before it handles the click.
        self.renderer.io.add_mouse_source_event(imgui.MouseSource.touch_screen)
        self._pointer = PointerInput(session, self.renderer, lambda: canvas.get_logical_size()[1] or 1)
        self._sidebar = Sidebar(session, self.renderer, self.save_screenshot, self.save_scene)
        self._dynamic_resolution = DynamicResolution(slow_adapter=self.renderer.is_software)

        # The last picture of the scene, and how and from what it was rendered.
        self._views: RenderedViews | None = None
        self.quality = self._dynamic_resolution.level
        self.frame_seconds = 0.0
        self._is_converged = False
        self._rendered_state: Hashable = None
        self._rendered_items: list[Item] = []

        self._last_tick_time = self._last_change_time = self._last_frame_time = time.perf_counter()
        self._last_press_timestamp = -1.0
        self._polled_version = 0
        self._pending_panel_frames = 0
        self._pointer_on_panel = False

        canvas.add_event_handler(self._on_event, *_POINTER_EVENTS, *_KEY_EVENTS, order=-100)
        canvas.add_event_handler(lambda _: self.renderer.close(), "close")
        canvas.request_draw(lambda: self.renderer.draw_frame(self._draw_frame))

    async def poll_changes(self) -> None:
        """Requests the frames that no input event causes, until the canvas closes.

        Those are for animation, for video, for changes made from Python, and for full quality at rest.
        """
        while not self.canvas.get_closed():
            self._tick()
            if self._needs_refining() or self._scene_changed():
                self.canvas.request_draw()
            self._polled_version = latest_version()
            active = time.perf_counter() - max(self._last_change_time, self._last_frame_time) < _IDLE_DELAY
            self.canvas.set_update_mode("ondemand", max_fps=_ACTIVE_FPS if active else _IDLE_FPS)
            await sleep(1 / _ACTIVE_FPS if active else _IDLE_POLL_INTERVAL)

    def close(self) -> None:
        """Closes the viewer."""
        self.canvas.close()

    def save_screenshot(self) -> None:
        """Writes the picture at full quality, without the panel, to a new PNG in the current folder."""
        if not self._is_converged:
            self._render(FULL_QUALITY, Quality(still=True))
        if self._views:
            file = self.session.unused_path(".png")
            save_image(self.renderer.capture(self._views, self.session.split), file)
            self.session.message = f"Wrote {file}"

    def save_scene(self) -> None:
        """Writes a new scene file in the current folder, which reproduces the present view."""
        session = self.session
        file = session.unused_path(".toml")
        save_scene(session.capture_scene(self._viewport()), file)
        errors = (self.renderer.status(projector).error for projector in session.scene.all_of(Projector))
        session.message = ", but ".join([f"Wrote {file}", *filter(None, errors)])

    def _on_event(self, event: Event) -> None:
        kind = event["event_type"]
        if kind in _POINTER_EVENTS:
            if not self._on_pointer(event):
                return
        elif kind == "key_down" and not self.renderer.io.want_text_input:
            self._on_key(event["key"])
        if kind == "pointer_move":  # imgui merges moves, whereas it queues clicks and keys
            self._pending_panel_frames = max(self._pending_panel_frames, _PANEL_FRAMES_PER_EVENT)
        else:
            self._pending_panel_frames += _PANEL_FRAMES_PER_EVENT
        self.canvas.set_update_mode("ondemand", max_fps=_ACTIVE_FPS)
        self.canvas.request_draw()

    def _on_pointer(self, event: Event) -> bool:
        """Passes the event to the view unless it is meant for the panel. Returns whether to redraw."""
        is_move = event["event_type"] == "pointer_move"
        if event["event_type"] == "pointer_down":
            self._last_press_timestamp = event["time_stamp"]
            self.renderer.io.add_mouse_pos_event(event["x"], event["y"])
        elif is_move and event["time_stamp"] <= self._last_press_timestamp and not event["buttons"]:
            return False  # a browser delays moves, so one from before a press can arrive after it
        was_on_panel = self._pointer_on_panel
        self._pointer_on_panel = not self._pointer.button and (
            event["x"] < WIDTH or self._sidebar.captures_pointer
        )
        if not self._pointer_on_panel:
            self._tick()
            self._pointer.handle(event, np.array([event["x"] - WIDTH, event["y"]]))
        hovering = is_move and not self._pointer.button
        return not hovering or self._pointer_on_panel or was_on_panel or bool(self.session.placing)

    def _on_key(self, key: str) -> None:
        if key.lower() == "f":
            self.session.frame_all()
        elif key == " ":
            self.session.playing = not self.session.playing
        elif key == "Escape":
            self.session.start_placing(None)

    def _tick(self) -> None:
        """Advances the camera's motion and the scene's time by the real time since the last call."""
        session = self.session
        now = time.perf_counter()
        elapsed = min(now - self._last_tick_time, _MAX_TIME_STEP)
        self._last_tick_time = now
        session.navigator.advance(elapsed)
        if session.playing and (duration := self.renderer.duration(session.scene)):
            session.time += elapsed
            if session.time > duration and self._animation_has_end():
                session.time = 0

    def _animation_has_end(self) -> bool:
        """Orbits and looping videos repeat by themselves, but other videos and a moving sun do not."""
        scene = self.session.scene
        return any(sun.speed for sun in scene.all_of(Sun)) or any(
            not projector.loop and self.renderer.status(projector).duration
            for projector in scene.all_of(Projector)
        )

    def _viewport(self) -> tuple[int, int]:
        """Returns the size in physical pixels of the part of the canvas beside the panel."""
        width, height = self.canvas.get_physical_size()
        width -= round(WIDTH * self.canvas.get_pixel_ratio())
        width, height = np.clip((width, height), 1, MAX_IMAGE_SIDE).tolist()
        return width, height

    def _scene_changed(self) -> bool:
        """Whether the picture is out of date. Cheap tests come first, as this is polled while idle."""
        scene = self.session.scene
        any_assignment = latest_version() > self._polled_version + 1  # the call itself adds one
        if any_assignment or scene.all_of(Projector) or self._rendered_items != scene.items:
            return self._state() != self._rendered_state
        return False

    def _state(self) -> Hashable:
        """Returns a key made of everything that the picture depends on."""
        session, scene = self.session, self.session.scene
        parts: list[Tracked] = [
            scene,
            *scene.items,
            *(projection.source_view for projection in scene.all_of(Projection)),
            *(outline.viewpoint for outline in scene.all_of(Outline)),
        ]
        animated = any(getattr(part, "orbit", None) or getattr(part, "speed", 0) for part in parts)
        return (
            tuple(part.version for part in parts),
            tuple(placed.state for placed in scene.placed_meshes()),
            session.camera(self._viewport()).snapshot(),
            session.time if animated else 0,
            self.renderer.projector_state(scene, session.time),
            tuple(self.renderer.status(projector) for projector in scene.all_of(Projector)),
            tuple(session.debug_views),
        )

    def _needs_refining(self) -> bool:
        """Whether the picture has come to rest at less than full quality."""
        at_rest = time.perf_counter() - self._last_change_time > _REFINE_DELAY + 2 * self.frame_seconds
        return not self._is_converged and at_rest and not self._pointer.button

    def _render(self, quality: QualityLevel, sampling: Quality) -> None:
        """Renders the scene into `_views`, and records how long that took."""
        session = self.session
        started = time.perf_counter()
        camera = session.camera(self._viewport())
        if quality.scale != 1:
            width, height = (max(round(side * quality.scale), 1) for side in camera.size)
            camera = camera.resized((width, height))
        self.quality = quality
        # If rendering fails, no stale picture is shown, and it is not tried again until something changes.
        self._views, self._is_converged = None, True
        self._views = self.renderer.draw(
            session.scene, camera, session.time, session.debug_views, quality.antialias, sampling
        )
        self._is_converged = sampling.still and not self._views.is_unfinished
        self.frame_seconds = time.perf_counter() - started

    def _draw_frame(self) -> None:
        """Draws one frame of the canvas: the panel, the scene, and the annotations over it."""
        now = time.perf_counter()
        self.renderer.io.delta_time = max(now - self._last_frame_time, 1e-4)
        self._last_frame_time = now
        self._sidebar.draw(self.frame_seconds, self.quality)
        self._tick()
        try:
            self._render_if_needed()
        except UmbracastError as error:
            self.session.message = str(error)
        self._present()

        self._pending_panel_frames = max(self._pending_panel_frames - 1, 0)
        if self._pending_panel_frames or self.session.navigator.is_moving or imgui.is_any_mouse_down():
            self.canvas.request_draw()

    def _render_if_needed(self) -> None:
        state = self._state()
        if state != self._rendered_state:
            self._rendered_state = state
            self._rendered_items = list(self.session.scene.items)
            self._render(self._dynamic_resolution.level, Quality(still=False))
            self._dynamic_resolution.record(self.frame_seconds)
            self._last_change_time = time.perf_counter()
        elif self._needs_refining():
            self._render(FULL_QUALITY, Quality(still=True, deadline=time.perf_counter() + _REFINE_SLICE))
            self._pending_panel_frames += 2  # the panel still shows the previous frame's time

    def _present(self) -> None:
        """Copies the last picture to the centre of the viewport, and annotates it."""
        session = self.session
        viewport = self._viewport()
        pixel_ratio = self.canvas.get_pixel_ratio()
        camera = session.camera(viewport)
        width, height = camera.size
        left = round(WIDTH * pixel_ratio) + (viewport[0] - width) // 2
        top = (viewport[1] - height) // 2
        self.renderer.present(self._views, (left, top, left + width, top + height), session.split)
        frustum_edges = self._views.cascade_edges if self._views else []
        annotations.draw(session, camera, np.array([left, top]) / pixel_ratio, pixel_ratio, frustum_edges)
