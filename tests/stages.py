"""Small scenes that several tests use."""

import numpy as np

import umbracast as uc

FILTERS = ["hard", "pcf", "pcss"]


def matte(color=1, **settings):
    return uc.Material(color, specular=0, **settings)


def floor(size=20, **options):
    return uc.plane(size, material=matte(), **options)


def from_above(height=8, size=(160, 160), at=(0, 0)):
    """Shows `height` metres of the floor, north up."""
    return uc.Camera((*at, 50), (*at, 0), ortho_height=height, size=size)


def floor_points(camera):
    """x and y of each pixel's centre, for a camera from `from_above`."""
    width, height = camera.size
    step = camera.ortho_height / height
    x, y = np.meshgrid(np.arange(width) + 0.5 - width / 2, height / 2 - 0.5 - np.arange(height))
    return camera.position[0] + x * step, camera.position[1] + y * step


def clutter(rng, count=7):
    """Boxes at random, some afloat and some sunk into a floor."""
    boxes = [
        uc.box(
            rng.uniform(0.3, 1.6, 3),
            translation=rng.uniform((-3, -3, 0.2), (3, 3, 1.8)),
            rotation=rng.uniform(0, 90, 3),
            material=matte(),
        )
        for _ in range(count)
    ]
    return [floor(12), *boxes]


def at_point(picture, camera, point):
    column, row = np.rint(camera.project(point)).astype(int)
    return picture[row, column]


def shade_drawn(shade):
    """A whole renderer's life. It is here so that a worker process can import it."""
    floor = uc.plane(50, material=uc.Material(shade, unlit=True))
    with uc.Renderer() as renderer:
        return int(
            renderer.render(uc.Scene([floor]), uc.Camera((4, -6, 5), (0, 0, 0), size=(32, 24)))[12, 16, 0]
        )
