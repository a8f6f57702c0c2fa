"""The tab for observers and projectors."""

from imgui_bundle import imgui

from umbracast.render.renderer import Renderer
from umbracast.scene.observer import Observer
from umbracast.scene.paint import Paint, Projector, ViewshedOverlay
from umbracast.viewer import eyes
from umbracast.viewer.panel import theme, widgets
from umbracast.viewer.panel.widgets import edit, slider
from umbracast.viewer.session import Session

_ADD = {"Add observer": "observer", "Add projector": "projector"}


def draw(session: Session, renderer: Renderer) -> None:
    widgets.heading("Place")
    lit = next((label for label, kind in _ADD.items() if kind == session.placing), None)
    if pressed := widgets.buttons(*_ADD, lit=lit):
        session.start_placing(None if pressed == lit else _ADD[pressed])
    painters = session.scene.all_of(Paint)
    if session.placing or not painters:
        widgets.note("Click where it stands, then what it looks at.")
        return
    widgets.heading("Adjust")
    names = {
        each: f"{n}: {'Projector' if isinstance(each, Projector) else 'Observer'}"
        for n, each in enumerate(painters, 1)
    }
    paint = session.paint = widgets.menu(session.paint or painters[0], "Which", names)
    _aim(paint, session.extent)
    if isinstance(paint, Projector):
        _source(paint, renderer)
    elif isinstance(paint, ViewshedOverlay):
        edit([paint], "visible", widgets.color, "Visible")
        edit([paint], "hidden", widgets.color, "Hidden")
    edit([paint], "outline", widgets.switch, "Outline")
    pressed = widgets.buttons(
        "Look through it", "Remove", lit="Look through it" if session.looking_through else None
    )
    if pressed == "Remove":
        session.scene.remove(paint)
    elif pressed:
        session.looking_through = not session.looking_through


def _aim(paint: Paint, extent: float) -> None:
    eye = paint.seen_from
    if (moved := widgets.position(eye.position, "Position", extent)) is not eye.position:
        if not isinstance(eye, Observer):
            eye.target = eye.target + moved - eye.position
        eye.position = moved
    before = eyes.aim_of(eye)
    aim = eyes.Aim(
        slider(before.heading, "Heading", 0, 360, "%.0f°"),
        slider(before.pitch, "Pitch", -89.9, 89.9, "%.0f°"),
        slider(before.field, "Field of view", 1, 360 if isinstance(eye, Observer) else 170, "%.0f°"),
    )
    if aim != before:
        eyes.set_aim(eye, aim)
    endless = 2 * extent
    reach = paint.reach or endless
    changed = slider(reach, "Range", extent / 200, endless, "%.3g m" if paint.reach else "No limit", log=True)
    if changed != reach:
        paint.range = None
        (eye if isinstance(eye, Observer) else paint).range = changed if changed < 0.99 * endless else None
    edit([paint], "opacity", slider, "Opacity", 0, 1)


def _source(projector: Projector, renderer: Renderer) -> None:
    edit([projector], "feather", slider, "Feather", 0, 0.5)
    flags = imgui.InputTextFlags_.enter_returns_true
    entered, text = imgui.input_text_with_hint(widgets.row("Source"), "A file or URL, then Enter", "", flags)
    if entered and text.strip():
        projector.source = text.strip().strip("\"'")
    status = renderer.status(projector)
    if status.error or status.stale:
        widgets.note(status.error or "The stream has fallen silent.", theme.WARNING)
    else:
        widgets.note(projector.label if status.size else "Opening...")
