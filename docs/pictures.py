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

eyes = [uc.Observer(spot, height=4) for spot in ((0, 0), (-26, 13), (26, -13))]
uc.viewshed(town(), eyes).save(IMAGES / "viewshed.png")

canvas = RenderCanvas(size=(1400, 720), pixel_ratio=1)
app = App(canvas, Session(town(), uc.OrbitControls(), "town", (1400, 720)))
canvas.draw()
time.sleep(5)  # at rest, the next frame is drawn at full quality
canvas.draw()
uc.save_image(np.asarray(canvas.draw()), IMAGES / "viewer.png")

homes = uc.Scene([uc.plane(80), uc.box((30, 10, 9), translation=(0, 22, 4.5), name="terrace")])
tower = uc.box((12, 12, 28), translation=(6, -16, 14), name="tower")
study = uc.SunStudy(homes, "2027-03-21", site=uc.Site(51.5, -0.12), proposed=tower)
study.on_grid(0.125).save(IMAGES / "sun.png", uc.Zone([(-15, 0), (15, 0), (15, 17), (-15, 17)], "Garden"))
