"""What projectors add to a 1280×720 frame of the town."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import umbracast as uc
from benchmarks import scenes
from benchmarks.timing import row

FPS = 25
#: Decoding runs ahead on another thread, so frames are timed in runs long enough to include it.
RUN = 20


def footage(seconds):
    """A slow pan over a detailed picture, in 1080p."""
    coarse = np.random.default_rng(3).integers(256, size=(135, 330, 3), dtype=np.uint8)
    wide = np.asarray(Image.fromarray(coarse).resize((2640, 1080), Image.Resampling.BICUBIC))
    return (wide[:, 4 * step : 4 * step + 1920] for step in range(seconds * FPS))


def playing(scene, moving, antialias):
    item = {"camera": scene.camera, "sun": scene.lights[0]}.get(moving)
    renderer, steps = uc.Renderer(antialias=antialias), itertools.count()

    def run():
        for step in itertools.islice(steps, RUN):
            if item:
                item.turn(0.2, np.zeros(3))
            renderer.render(scene, time=step / FPS)

    return run, renderer


def rows():
    town, view = scenes.town()

    def site(*projectors):
        scene = scenes.lit(town, view.resized(view.size))
        scene.items += projectors
        return scene

    def aimed(x, y):
        return uc.Camera((x - 60, y - 200, 220), (x, y, 0), hfov=60, size=(1920, 1080))

    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "pan.mp4")
        uc.save_movie(footage(6), video, FPS)
        for moving, antialias in itertools.product(("camera", "sun", None), (False, True)):
            name = (f"moving {moving}" if moving else "nothing else moving") + ", antialiased" * antialias
            filmed, renderer = playing(
                site(uc.Projector(aimed(-80, -100), video, loop=True)), moving, antialias
            )
            with renderer:
                yield row(
                    f"One 1080p video, {name}",
                    filmed,
                    playing(site(), moving, antialias)[0],
                    "without",
                    3,
                    1,
                    RUN,
                )
            if not moving:
                assert renderer.stats.depth_passes == 0, "a still projector redrew its depth map"
    picture = next(footage(1))
    many = [uc.Projector(aimed(x, y), picture) for x, y in itertools.product(range(-300, 301, 200), repeat=2)]
    plain = playing(site(), "camera", False)[0]
    yield row(
        "16 pictures, moving camera", playing(site(*many), "camera", False)[0], plain, "without", 3, 1, RUN
    )
