"""Placing and aiming observers and projectors, which the panel treats alike."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from umbracast.scene import space
from umbracast.scene.camera import Camera
from umbracast.scene.observer import Observer
from umbracast.scene.paint import Eye, Paint, Projector, ViewshedOverlay
from umbracast.scene.values import Floats, Pixels

_CARD_SIZE = (960, 540)


class Aim(NamedTuple):
    heading: float
    pitch: float
    #: Degrees from side to side.
    field: float


def placed(kind: str, eye: Floats, target: Floats) -> Paint:
    """An "observer" or a "projector" at `eye`, looking at `target`."""
    if kind == "projector":
        return Projector(Camera(eye, target, hfov=50, size=_CARD_SIZE), _test_card(), loop=True, outline=True)
    observer = Observer(eye, pitch=(-45, 45), range=1.5 * float(np.linalg.norm(target - eye)))
    set_aim(observer, Aim(*space.angles(target - eye), 90))
    return ViewshedOverlay(observer, visible="#19c37d", hidden="#e5484d", outline=True)


def aim_of(eye: Eye) -> Aim:
    if isinstance(eye, Observer):
        return Aim(eye.heading, sum(eye.pitch) / 2, eye.sweep)
    return Aim(*space.angles(eye.axes[2]), math.degrees(2 * math.atan(eye.size[0] / 2 / eye.focal[0])))


def set_aim(eye: Eye, aim: Aim) -> None:
    before = aim_of(eye)
    if isinstance(eye, Observer):
        eye.azimuth = aim.heading - aim.field / 2, aim.heading + aim.field / 2
        if aim.pitch != before.pitch:
            half = min((eye.pitch[1] - eye.pitch[0]) / 2, 45 if eye.pitch == (-90, 90) else 90)
            middle = min(max(aim.pitch, half - 90), 90 - half)
            eye.pitch = max(middle - half, -90), min(middle + half, 90)
        return
    if aim[:2] != before[:2]:
        eye.target = eye.position + space.bearing(aim.heading, aim.pitch) * np.linalg.norm(
            eye.target - eye.position
        )
    if aim.field != before.field:
        eye.hfov, eye.vfov = aim.field, None


def looking_through(eye: Eye, room: tuple[int, int]) -> Camera:
    """What the eye sees, in a picture as large as fits."""
    if isinstance(eye, Observer):
        heading, pitch, field = aim_of(eye)
        return Camera.from_angles(eye.eye, heading, pitch, hfov=min(field, 110), size=room)
    scale = min(room[0] / eye.size[0], room[1] / eye.size[1])
    return eye.resized((max(round(eye.size[0] * scale), 1), max(round(eye.size[1] * scale), 1)))


def _test_card() -> Pixels:
    card = Image.new("RGB", _CARD_SIZE)
    pen = ImageDraw.Draw(card)
    for column, row in np.ndindex(16, 9):
        color = f"hsv({22 * column}, 70%, {95 if (column + row) % 2 else 72}%)"
        pen.rectangle((60 * column, 60 * row, 60 * column + 60, 60 * row + 60), color)
    pen.ellipse((300, 90, 660, 450), "#1b1e26", "white", 8)
    pen.text((480, 270), "TEST", "white", ImageFont.load_default(110), "mm")
    return np.asarray(card)
