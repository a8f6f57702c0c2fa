"""1280×720 frames, read back to memory."""

import numpy as np

import umbracast as uc
from benchmarks import scenes
from benchmarks.peers import PygfxView
from benchmarks.timing import row


def turning(scene, item, antialias=False):
    renderer = uc.Renderer(antialias=antialias)

    def frame():
        item.turn(1.5, np.zeros(3))
        renderer.render(scene)

    return frame


def rows():
    for make in scenes.tabletop, scenes.town, scenes.sculpture:
        scene = scenes.lit(*make())
        sun, peer = scene.lights[0], PygfxView(scene).draw
        name = f"{make.__name__.capitalize()}, {scene.triangle_count / 1000:,.0f}k triangles"
        for sun.shadow in "pcf", "pcss":
            yield row(f"{name}: moving sun, {sun.shadow.upper()}", turning(scene, sun), peer, "pygfx")
        yield row(f"{name}: moving camera, PCSS", turning(scene, scene.camera), peer, "pygfx")
        yield row(f"{name}: the same, antialiased", turning(scene, scene.camera, antialias=True), rounds=5)
