"""The viewer's renderer, which draws on a canvas underneath an imgui panel."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from wgpu.utils.imgui import ImguiRenderer

from umbracast.core.arrays import Floats, Pixels
from umbracast.rendering.debug.debug_views import DebugView, draw_debug_view
from umbracast.rendering.gpu.device import COLOR_FORMAT, GpuTexture, device_lock
from umbracast.rendering.gpu.encoder import Rectangle
from umbracast.rendering.lighting.frame_lighting import Quality
from umbracast.rendering.post.present import present
from umbracast.rendering.renderer import Renderer
from umbracast.scene.optics.camera import Camera
from umbracast.scene.scene import Scene


@dataclass
class RenderedViews:
    """The finished pictures of one frame, still on the device."""

    #: One picture, or two to compare side by side.
    pictures: list[GpuTexture]
    #: In the debug view of cascades, the twelve edges (12, 2, 3) of each cascade; otherwise empty.
    cascade_edges: list[Floats]
    #: Whether sampling paused at the deadline, so that drawing again would improve the pictures.
    is_unfinished: bool = False


class CanvasRenderer(Renderer):
    """A realtime renderer that keeps its pictures on the device, and presents them on a `rendercanvas`."""

    def __init__(self, canvas: Any) -> None:
        super().__init__(realtime=True)
        device = self._recorder.encoder.device
        self.is_software = device.is_software
        self._context = canvas.get_wgpu_context()
        with device_lock:
            self._imgui = ImguiRenderer(device.raw, canvas)
        self.io = self._imgui.backend.io

    def projector_state(self, scene: Scene, time: float) -> Hashable:
        """A value that changes whenever any projector has a new frame to show."""
        return tuple(
            (projector, each.frame.serial, each.mask and each.mask.serial, each.stale)
            for projector, each in self._projector_frames(scene, time).items()
        )

    def draw(
        self,
        scene: Scene,
        camera: Camera,
        time: float,
        views: list[DebugView],
        antialias: bool,
        quality: Quality,
    ) -> RenderedViews:
        """Draws a picture for each view. It returns once the device has finished, so it can be timed."""
        projector_frames = self._projector_frames(scene, time)
        rendered = RenderedViews([], [])
        with self._record(scene, time, is_query=False) as frame:
            for view in views:
                picture, edges = draw_debug_view(frame, view, camera, projector_frames, antialias, quality)
                rendered.pictures.append(picture)
                rendered.cascade_edges = edges or rendered.cascade_edges
            rendered.is_unfinished = frame.lighting.is_unfinished
            frame.encoder.wait()
        return rendered

    def draw_frame(self, lay_out: Callable[[], None]) -> None:
        """Draws one frame of the canvas. `lay_out` makes the imgui calls, and calls `present`."""
        self._imgui.set_gui(lay_out)
        with device_lock:
            self._imgui.render()

    def present(self, rendered: RenderedViews | None, viewport: Rectangle, split: float) -> None:
        """Shows the pictures on the canvas. A second one starts at the fraction `split` of the width."""
        encoder, raw = self._recorder.encoder, self._context.get_current_texture()
        target = GpuTexture(raw, raw.create_view(), raw.size[:2], raw.format)
        present(encoder, rendered.pictures if rendered else [], target, viewport, split)
        encoder.submit()

    def capture(self, rendered: RenderedViews, split: float) -> Pixels:
        """Reads back what `present` would show, at the pictures' own size."""
        encoder, picture = self._recorder.encoder, rendered.pictures[0]
        with device_lock:
            if len(rendered.pictures) > 1:
                picture = encoder.pool.acquire(picture.size, COLOR_FORMAT)
                present(encoder, rendered.pictures, picture, (0, 0, *picture.size), split)
            return encoder.read(picture, np.uint8, 4)
