"""Frames, read back to memory; 1280×720 unless they say otherwise."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import umbracast as uc
from benchmarks import scenes
from benchmarks.peers import PygfxView
from benchmarks.timing import row, run

_FIRST = "import umbracast as uc; from benchmarks.peers import PygfxView; scene = uc.load({!r}); {}"


def turning(scene, *items, antialias=False):
    renderer = uc.Renderer(antialias=antialias)

    def frame():
        for item in items:
            item.turn(1.5, np.zeros(3))
        return renderer.render(scene)

    return frame


def beside_pygfx(name, scene, *moving, **options):
    return row(name, turning(scene, *moving), PygfxView(scene).draw, "pygfx", **options)


def orbiting(scene):
    return turning(scene, scene.camera)


def everyday():
    for make in scenes.tabletop, scenes.town:
        scene = scenes.lit(*make())
        (sun,), name = (
            scene.lights,
            f"{make.__name__.capitalize()}, {scene.triangle_count / 1000:,.0f}k triangles",
        )
        for sun.shadow in "pcf", "pcss":
            yield beside_pygfx(f"{name}: moving sun, {sun.shadow.upper()}", scene, sun, rounds=15)
        yield beside_pygfx(f"{name}: moving camera", scene, scene.camera, rounds=15)
        yield row(f"{name}: the same, antialiased", turning(scene, scene.camera, antialias=True))
        yield beside_pygfx(f"{name}: a still frame", scene)
        with tempfile.TemporaryDirectory() as folder:
            uc.save_scene(scene, file := str(Path(folder, "scene.toml")))
            ours, peer = (
                partial(run, sys.executable, "-c", _FIRST.format(file, code))
                for code in ("uc.Renderer(antialias=False).render(scene)", "PygfxView(scene).draw()")
            )
            yield row(f"{name}: first frame of a new process", ours, peer, "pygfx", 3, 1)


def demanding():
    table = scenes.lit(*scenes.tabletop())
    lamp = uc.PointLight((1, 0.5, 2.5), intensity=8)
    suns = [uc.DirectionalLight.from_angles(45 * step, 30 + 4 * step, intensity=0.2) for step in range(8)]
    for name, lights in ("a moving point light", [lamp]), ("eight moving lights", suns):
        for shadow in "pcf", "pcss":
            for light in lights:
                light.shadow = shadow
            yield beside_pygfx(
                f"Tabletop: {name}, {shadow.upper()}",
                uc.Scene([*table.meshes, *lights, table.camera]),
                *lights,
            )
    town = scenes.lit(*scenes.town())
    town.camera.size = 3840, 2160
    yield beside_pygfx("Town in 4K: moving camera", town, town.camera, rounds=3)
    crowd = scenes.crowd(5000)
    yield beside_pygfx(
        "5,000 meshes: moving camera",
        crowd,
        crowd.camera,
        rounds=3,
        warm_ups=1,
        larger=lambda: orbiting(scenes.crowd(50_000)),
    )
    renderer = uc.Renderer(antialias=False)

    def nudge():
        crowd.meshes[1].translation = crowd.meshes[1].translation + 0.01
        renderer.render(crowd)

    yield row("5,000 meshes: one of them moving", nudge, PygfxView(crowd).draw, "pygfx", 3, 1)
    yield row(
        "5,000 meshes: first frame",
        lambda: uc.Renderer(antialias=False).render(crowd),
        lambda: PygfxView(crowd).draw(),
        "pygfx",
        1,
        0,
    )
    for name, scene, larger in (
        (
            "A sculpture of 330k triangles",
            scenes.lit(*scenes.sculpture(7)),
            lambda: orbiting(scenes.lit(*scenes.sculpture(7, 10))),
        ),
        ("A sculpture of 5.2M triangles", scenes.lit(*scenes.sculpture(9)), None),
        ("Huge triangles among 330k tiny ones", scenes.lit(*scenes.giants()), None),
    ):
        yield beside_pygfx(f"{name}: moving camera", scene, scene.camera, rounds=3, larger=larger)


def filming():
    scene = scenes.lit(*scenes.tabletop())
    with tempfile.TemporaryDirectory() as folder:

        def film(draw, name):
            uc.save_movie((draw() for _ in range(20)), Path(folder, name), 25)

        for name in "turn.mp4", "turn.gif":
            ours, peer = partial(film, orbiting(scene), name), partial(film, PygfxView(scene).draw, name)
            yield row(f"Tabletop: a frame of a turntable {name[-3:].upper()}", ours, peer, "pygfx", 3, 0, 20)


def rows():
    yield from everyday()
    yield from demanding()
    yield from filming()
