"""Works the viewer with no host, through the events that a host would send."""

import asyncio
import time
from unittest import mock

import numpy as np
from imgui_bundle import imgui
from rendercanvas.offscreen import RenderCanvas

import umbracast as uc
from umbracast.viewer.app import App
from umbracast.viewer.panel.sidebar import WIDTH
from umbracast.viewer.session import Session

SIZE = (WIDTH + 480, 720)
_WIDGETS = (
    "button",
    "begin_tab_item",
    "checkbox",
    "radio_button",
    "slider_float",
    "combo",
    "input_text_with_hint",
)


def yard():
    """A tall block under a wide sun, seen from the south."""
    return uc.Scene(
        [
            uc.plane(30, material=uc.Material(0.8, specular=0)),
            uc.box((2, 2, 6), translation=(0, 0, 3), material=uc.Material((0.2, 0.3, 0.9), specular=0)),
            uc.DirectionalLight.from_angles(270, 45, angular_diameter=10),
            uc.Camera((0, -24, 24), (0, 0, 0), vfov=50, size=(480, 720)),
        ]
    )


class Hands:
    def __init__(self, scene, **controls):
        self.canvas = RenderCanvas(size=SIZE, pixel_ratio=1)
        self.session = Session(scene, uc.OrbitControls(**{"damping": False, **controls}), "yard", SIZE)
        self.app = App(self.canvas, self.session)
        #: The left, right and middle height of each widget that has been laid out, by its label.
        self.places = {}
        self.frame(2)

    def frame(self, count=1):
        def recording(real):
            def widget(label, *arguments):
                result = real(label, *arguments)
                low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
                name = label.removeprefix("##").removesuffix(" value").partition("###")[0]
                drawn.setdefault(name, []).append((low.x, high.x, (low.y + high.y) / 2))
                return result

            return widget

        for _ in range(count):
            drawn = {}
            with mock.patch.multiple(imgui, **{name: recording(getattr(imgui, name)) for name in _WIDGETS}):
                picture = np.asarray(self.canvas.draw())
            self.places.update(drawn)
        return picture[:, WIDTH:, :3].astype(int)

    def at_rest(self):
        """The picture once it has been refined."""
        deadline = time.monotonic() + 20
        while not (self.frame() is not None and self.app.level.antialias):
            assert time.monotonic() < deadline
            time.sleep(0.03)
        return self.frame()

    def send(self, kind, x, y, button=1, held=False, **more):
        buttons = (button,) if held or kind == "pointer_down" else ()
        self.canvas.submit_event(
            {
                "event_type": kind,
                "x": x,
                "y": y,
                "button": button,
                "buttons": buttons,
                "modifiers": (),
                "time_stamp": time.perf_counter(),
                **more,
            }
        )
        self.canvas._process_events()

    def click(self, x, y):
        for kind in "pointer_move", "pointer_down", "pointer_up":
            self.send(kind, x, y)
        self.frame(4)

    def place_of(self, label, share=0.5, which=0):
        left, right, y = self.places[label][which]
        return left + share * (right - left), y

    def press(self, label, share=0.5, which=0):
        self.click(*self.place_of(label, share, which))

    def type_into(self, label, text):
        def keys(kind, **fields):
            self.send(kind, 0, 0, **fields)
            self.frame(2)

        keys("key_down", key="Control")
        self.press(label)
        (
            keys("key_up", key="Control"),
            keys("char", data=text),
            keys("key_down", key="Enter"),
            keys("key_up", key="Enter"),
        )

    def pixel_of(self, point):
        """Where a point of the scene is on the canvas."""
        x, y = self.session.navigator.camera.project(point) + 0.5
        return x + WIDTH, y

    def drag(self, start, end, button=1):
        self.send("pointer_down", *start, button)
        self.send("pointer_move", *end, button, held=True)
        self.send("pointer_up", *end, button)
        self.frame(4)

    def frames_asked_for(self, seconds=0.6):
        async def watch():
            task = asyncio.create_task(self.app.watch())
            await asyncio.sleep(seconds)
            task.cancel()

        with mock.patch.object(self.canvas, "request_draw") as asked:
            asyncio.run(watch())
        return asked.call_count
