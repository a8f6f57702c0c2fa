"""One scene under each shadow filter, side by side."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from umbracast.render.renderer import Renderer
from umbracast.scene import staging
from umbracast.scene.scene import Scene
from umbracast.scene.values import Pixels

_LABELS = {"hard": "Hard", "pcf": "PCF", "pcss": "PCSS"}
_GAP = 4


class Comparison:
    def __init__(self, scene: Scene, size: tuple[int, int]) -> None:
        self._scene, self._renderer = scene, Renderer()
        self._camera = staging.camera_for(scene, None, size)
        self._casting = [light for light in scene.lights if light.shadow]

    def draw(self, time: float = 0.0) -> Pixels:
        width, height = self._camera.size
        sheet = Image.new("RGB", (len(_LABELS) * (width + _GAP) - _GAP, height), "white")
        pen, font = ImageDraw.Draw(sheet, "RGBA"), ImageFont.load_default(max(height // 26, 14))
        for column, (shadow, label) in enumerate(_LABELS.items()):
            for light in self._casting:
                light.shadow = shadow
            left = column * (width + _GAP)
            sheet.paste(
                Image.fromarray(self._renderer.render(self._scene, self._camera, time=time)), (left, 0)
            )
            x0, y0, x1, y1 = pen.textbbox((left + 20, 14), label, font)
            pen.rounded_rectangle((x0 - 9, y0 - 7, x1 + 9, y1 + 7), 6, (20, 22, 28, 190))
            pen.text((left + 20, 14), label, "white", font)
        return np.asarray(sheet)
