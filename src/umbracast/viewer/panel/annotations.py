"""Labels and lines that imgui draws over the picture."""

import numpy as np
from imgui_bundle import imgui

from umbracast.core.arrays import Floats
from umbracast.rendering.debug.debug_views import CASCADE_COLORS
from umbracast.scene.optics.camera import Camera
from umbracast.viewer.panel import theme
from umbracast.viewer.panel.lights_tab import FILTER_LABELS
from umbracast.viewer.session import Session

#: An edge is clipped by projecting this many points along it, and joining those in front of the camera.
_POINTS_PER_EDGE = 32


def draw(
    session: Session, camera: Camera, top_left: Floats, pixel_ratio: float, frustum_edges: list[Floats]
) -> None:
    """Draws the shadow frustums, the divider of a split view, and the prompt for placing.

    `top_left` is the picture's corner in logical pixels, and `pixel_ratio` is the camera's pixels
    for each of those. `frustum_edges` has an (N, 2, 3) array of line segments for each cascade.
    """
    draw_list = imgui.get_background_draw_list()
    left, top = top_left.tolist()
    width, height = (np.array(camera.size) / pixel_ratio).tolist()
    draw_list.push_clip_rect((left, top), (left + width, top + height))

    def to_screen(points: Floats) -> Floats:
        return np.asarray(top_left + (camera.project(points) + 0.5) / pixel_ratio)

    for index, edges in enumerate(frustum_edges):
        color = imgui.get_color_u32([*CASCADE_COLORS[index % len(CASCADE_COLORS)], 1])
        for points in to_screen(np.linspace(edges[:, 0], edges[:, 1], _POINTS_PER_EDGE, axis=1)):
            in_front = points[(np.abs(points) < 1e5).all(1)].tolist()
            if len(in_front) > 1:
                draw_list.add_line(in_front[0], in_front[-1], color, 2)
    if session.comparison_filter:
        divider = left + session.split * width
        draw_list.add_line((divider, top), (divider, top + height), imgui.get_color_u32((1, 1, 1, 1)), 2)
        scene_filter = next((light.shadow for light in session.scene.lights if light.shadow), None)
        _draw_label(FILTER_LABELS.get(scene_filter, str(scene_filter).title()), divider - 44, top + 16)
        _draw_label(FILTER_LABELS[session.comparison_filter], divider + 44, top + 16)
    if session.placing:
        if session.placing_position is None:
            prompt = f"Click where the {session.placing} stands."
        else:
            prompt = "Click what it looks at."
            start = to_screen(session.placing_position)
            if np.isfinite(start).all():
                accent = imgui.get_color_u32(theme.ACCENT)
                draw_list.add_line(start.tolist(), imgui.get_mouse_pos(), accent, 2)
                draw_list.add_circle_filled(start.tolist(), 5, accent)
        _draw_label(f"{prompt} Esc cancels.", left + width / 2, top + height - 44)
    draw_list.pop_clip_rect()


def _draw_label(text: str, center_x: float, top: float) -> None:
    draw_list = imgui.get_background_draw_list()
    size = imgui.calc_text_size(text)
    left = center_x - size.x / 2
    draw_list.add_rect_filled(
        (left - 10, top - 5),
        (left + size.x + 10, top + size.y + 5),
        imgui.get_color_u32((0.09, 0.1, 0.12, 0.92)),
        5,
    )
    draw_list.add_text((left, top), imgui.get_color_u32(imgui.Col_.text), text)
