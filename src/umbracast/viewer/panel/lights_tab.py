"""The Light tab, which edits the shadow filter and each light."""

from dataclasses import replace

from imgui_bundle import imgui

from umbracast.scene.lights import MAX_PCF_RADIUS, MAX_SAMPLES, DirectionalLight, PositionalLight, SpotLight
from umbracast.scene.sun import Sun
from umbracast.viewer.panel import sun_controls, widgets
from umbracast.viewer.panel.widgets import checkbox, edit, segmented_control, slider
from umbracast.viewer.session import Session

FILTER_LABELS: dict[str | None, str] = {"hard": "Hard", "pcf": "PCF", "pcss": "PCSS", "auto": "Auto"}
_PATTERN_LABELS = {"poisson": "Poisson", "uniform": "Uniform"}
_MAP_SIZES = {None: "Automatic"} | {size: f"{size} x {size}" for size in (128, 256, 512, 1024, 2048, 4096)}


def draw(session: Session) -> None:
    if not session.scene.lights:
        widgets.note("The scene has no light of its own.")
    else:
        _draw_shadow_settings(session)
        widgets.heading("Light")
        draw_light_dropdown(session)
        _draw_light_settings(session)
    edit([session.scene], "ambient", slider, "Ambient", 0, 1)
    if sky := session.scene.sky:
        edit([sky], "intensity", slider, "Sky", 0, 2)
        edit([sky], "shadow", checkbox, "The sky casts shadows")


def draw_light_dropdown(session: Session) -> None:
    """The list that selects the light to edit, which is also the light that the Learn tab shows."""
    labels = {
        index: f"{index + 1}: {type(light).__name__.removesuffix('Light')}"
        for index, light in enumerate(session.scene.lights)
    }
    selected = widgets.dropdown(session.debug_view.light_index, "Light", labels)
    session.debug_view = replace(session.debug_view, light_index=selected)


def _draw_shadow_settings(session: Session) -> None:
    """These settings apply to all the lights that cast shadows."""
    widgets.heading("Shadows")
    casters = [light for light in session.scene.lights if light.shadow] or [session.light]
    first = casters[0]
    edit(casters, "shadow", segmented_control, "Filter", FILTER_LABELS)
    session.comparison_filter = segmented_control(
        session.comparison_filter, "Compare", {None: "Off", **FILTER_LABELS}
    )
    if session.comparison_filter:
        session.split = slider(session.split, "Split", 0, 1)
    filters_in_use = {first.shadow, session.comparison_filter}
    imgui.begin_disabled(filters_in_use <= {"hard", None})
    edit(casters, "pattern", segmented_control, "Pattern", _PATTERN_LABELS)
    samples = round(slider(first.sample_count, "Samples", 1, MAX_SAMPLES, "%.0f", log=True))
    if samples != first.sample_count:
        for light in casters:
            light.samples = samples
    imgui.end_disabled()
    if "pcf" in filters_in_use:
        edit(casters, "pcf_radius", slider, "PCF radius", 0, MAX_PCF_RADIUS, "%.1f texels")
    edit(casters, "map_size", widgets.dropdown, "Map size", _MAP_SIZES)


def _draw_light_settings(session: Session) -> None:
    light, extent = session.light, session.extent
    if isinstance(light, DirectionalLight):
        light = sun_controls.draw(session, light)
        edit([light], "angular_diameter", slider, "Light size", 0, 20, "%.2f° across", log=True)
        edit([light], "intensity", slider, "Intensity", 0, 3)
    elif isinstance(light, PositionalLight):
        edit([light], "position", widgets.position, "Position", extent)
        if isinstance(light, SpotLight):
            edit([light], "target", widgets.position, "Target", extent)
            edit([light], "cone", slider, "Cone", 1, 180, "%.0f°")
        edit([light], "radius", slider, "Light size", 0, extent / 10, "%.4f m radius", log=True)
        max_intensity = max(4 * extent**2, light.intensity)  # the light falls off with distance squared
        text_format = "%.4f" if extent < 1 else "%.2f"
        edit([light], "intensity", slider, "Intensity", 0, max_intensity, text_format, log=True)
    edit([light], "color", widgets.color, "Colour")

    casts = checkbox(bool(light.shadow), "Casts")
    if casts and not light.shadow:
        light.shadow = next((other.shadow for other in session.scene.lights if other.shadow), "auto")
    elif light.shadow and not casts:
        light.shadow = None
    imgui.same_line(0, 16)
    edit([light], "marker", checkbox, "Marker")
    if not isinstance(light, Sun):
        imgui.same_line(0, 16)
        if checkbox(bool(light.orbit), "Circles") != bool(light.orbit):
            session.toggle_orbit(light)
    if light.shadow and any(mesh.material.unlit for mesh in session.scene.meshes):
        edit([light], "unlit_self_shadow", checkbox, "Scans shadow themselves")
