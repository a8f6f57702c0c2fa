"""Redraws the manual's pictures."""

import time
from pathlib import Path

import numpy as np
from rendercanvas.offscreen import RenderCanvas

import umbracast as uc
from umbracast.demo.comparison import Comparison
from umbracast.demo.scenes import still_life
from umbracast.demo.town import town
from umbracast.viewer.app import App
from umbracast.viewer.session import Session

IMAGES = Path(__file__).parent / "images"

uc.save_image(Comparison(still_life(), (600, 560)).draw(), IMAGES / "still-life.png")
uc.save_image(uc.render(town()), IMAGES / "town.png")

canvas = RenderCanvas(size=(1400, 720), pixel_ratio=1)
app = App(canvas, Session(town(), uc.OrbitControls(), "town", (1400, 720)))
for kind in "pointer_move", "pointer_down", "pointer_up", *["pointer_move"] * 8:  # on the Project tab
    canvas.draw()
    canvas.draw()
    canvas.submit_event({"event_type": kind, "x": 120, "y": 74, "button": 1, "buttons": (), "modifiers": ()})
    time.sleep(0.15)
uc.save_image(np.asarray(canvas.draw()), IMAGES / "viewer.png")
