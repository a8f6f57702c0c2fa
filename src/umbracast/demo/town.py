"""A small town with a viewshed, a picture and a video projected on it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from umbracast.core.arrays import Pixels
from umbracast.scene.lights import DirectionalLight
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.mesh import Mesh
from umbracast.scene.meshes.model import Model
from umbracast.scene.meshes.primitives import box, plane, sphere
from umbracast.scene.observer import Observer
from umbracast.scene.optics.camera import Camera
from umbracast.scene.projectors import Projector, ViewshedOverlay
from umbracast.scene.scene import Scene
from umbracast.scene.sky import SkyLight

VIDEO_SECONDS = 4
VIDEO_FPS = 12
_VIDEO_SIZE = (480, 270)
#: Each building's x, y, width, depth and height, in metres.
_BUILDINGS = [
    (-33, 24, 16, 16, 13), (-15, 27, 12, 18, 21), (19, 25, 26, 14, 19), (41, 22, 10, 18, 10),
    (-39, -16, 10, 9, 7), (-18, -33, 9, 7, 4), (-40, -35, 9, 8, 6), (-19, -15, 5, 5, 4), (42, -33, 9, 12, 6),
]  # fmt: skip
#: Each tree's x and y.
_TREES = [(9, 12), (-12, 9), (-26, 9), (-40, 9), (13, -20), (26, -24), (14, -33), (28, -36), (43, -14)]


def town(video: Path | None = None) -> Scene:
    """Builds the town. `video` is a movie of `traffic_frames`; without it, their first frame is projected."""
    street_camera = Camera((17, -12, 28), (17, -0.4, 0), hfov=52, size=_VIDEO_SIZE)
    wall_camera = Camera((17, -8, 6), (19, 18, 10), hfov=46, size=(900, 560))
    observer = Observer((-28, -23, 0), height=1.7, range=21)
    return Scene(
        [
            Model(_streets_and_houses(), name="town"),
            DirectionalLight.from_angles(215, 42, intensity=0.85, color="#fff4e2", angular_diameter=2),
            SkyLight("clear", intensity=0.3),
            Projector(
                street_camera,
                video or next(traffic_frames()),
                loop=True,
                feather=0.03,
                outline=True,
                range=36,
            ),
            Projector(wall_camera, poster()),
            ViewshedOverlay(observer, visible="#19c37d", hidden="#e5484d", opacity=0.55),
            Camera((24, -156, 108), (0, -6, 0), hfov=45),
        ],
        ambient=0.08,
        tone_mapping=True,
    )


def _streets_and_houses() -> list[Mesh]:
    def matte(color: str) -> Material:
        return Material(color, specular=0)

    houses = np.tile(np.eye(4), (len(_BUILDINGS), 1, 1))
    for matrix, (x, y, *sides) in zip(houses, _BUILDINGS, strict=True):
        matrix[:3] = np.c_[np.diag(sides), (x, y, sides[2] / 2)]
    trees = np.pad(_TREES, ((0, 0), (0, 1)))
    return [
        box((100, 86, 2), translation=(0, -2, -1), material=matte("#cfd2c8"), name="ground"),
        plane((100, 11), translation=(0, 0, 0.02), material=matte("#8d9199"), name="street"),
        plane((9, 86), translation=(0, -2, 0.01), material=matte("#8d9199"), name="lane"),
        box(instances=houses, material=matte("#f3efe6"), name="houses"),
        box((0.5, 0.5, 4), instances=trees, translation=(0, 0, 2), material=matte("#7a5c43"), name="trunks"),
        sphere(2.3, 24, instances=trees, translation=(0, 0, 5.5), material=matte("#6f9e5c"), name="crowns"),
    ]


def poster() -> Pixels:
    """Draws the picture of a sunset that is projected on a wall."""
    gradient = np.linspace(0, 1, 560)[:, None, None]
    sky = (1 - gradient) * (52, 40, 140) + gradient * (255, 128, 64) + np.zeros((900, 1))
    picture = Image.fromarray(sky.astype(np.uint8))
    draw = ImageDraw.Draw(picture)
    draw.ellipse((520, 250, 760, 490), "#ffe08a")
    draw.polygon([(0, 560), (0, 440), (210, 330), (430, 470), (600, 410), (900, 520), (900, 560)], "#231a4a")
    draw.text((450, 130), "UMBRACAST", "white", ImageFont.load_default(128), "mm", stroke_width=2)
    return np.asarray(picture)


def traffic_frames() -> Iterator[Pixels]:
    """Yields the frames of a synthetic traffic camera, which shows cars on a street and a clock."""
    width, height = _VIDEO_SIZE
    for frame in range(VIDEO_SECONDS * VIDEO_FPS):
        picture = Image.new("RGB", _VIDEO_SIZE, "#4b6b8a")
        draw = ImageDraw.Draw(picture)
        progress = frame / (VIDEO_SECONDS * VIDEO_FPS)
        draw.rectangle((0, 58, width, 212), "#22262e")
        for dash in range(0, width, 48):
            draw.rectangle((dash, 134, dash + 24, 136), "#f4f1de")
        for lane, start, color in (
            (1, 0.15, "#ffd23f"),
            (1, 0.6, "#ee4266"),
            (-1, 0.35, "#3bceac"),
            (-1, 0.85, "white"),
        ):
            x = (start + lane * progress) % 1 * (width + 80) - 40
            y = 135 + 36 * lane
            draw.rounded_rectangle((x - 36, y - 15, x + 36, y + 15), 8, color)
            draw.rectangle((x + 10 * lane - 6, y - 11, x + 10 * lane + 6, y + 11), "#1b2733")
        draw.text(
            (width / 2, height - 29),
            f"CAMERA 1   {frame / VIDEO_FPS:.1f} s",
            "white",
            ImageFont.load_default(30),
            "mm",
        )
        yield np.asarray(picture)
