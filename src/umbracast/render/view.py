"""A camera's view of the stages."""

import math
from functools import cached_property

import numpy as np

from umbracast.render.commands import Commands
from umbracast.render.device import COLOR, Surface
from umbracast.render.frustum import Frustum, near_plane
from umbracast.render.layers import Receivers, peel, read_depth
from umbracast.render.program import program
from umbracast.render.stage import Stage, bounds_of
from umbracast.render.textures import bilinear
from umbracast.scene import space
from umbracast.scene.camera import Camera
from umbracast.scene.values import Floats

#: Twice 4K each way. Larger pictures get fewer samples a pixel.
_MOST_SAMPLES = 7680 * 4320


class View:
    def __init__(self, commands: Commands, stages: list[Stage], camera: Camera, antialias: bool) -> None:
        self._commands, self.size, self.antialias = commands, camera.size, antialias
        width, height = camera.size
        most = min(
            math.sqrt(_MOST_SAMPLES / (width * height)), commands.device.longest_side / max(camera.size)
        )
        self.scale = max(1, min(2, most)) if antialias else 1
        self.frustum = _frustum_of(camera, bounds_of(stages))
        self.layers = peel(
            commands, stages, self.frustum, (int(width * self.scale), int(height * self.scale))
        )

    @cached_property
    def receivers(self) -> Receivers:
        return Receivers(*map(np.concatenate, zip(*(layer.receivers for layer in self.layers), strict=True)))

    def resolve(self, shaded: Surface, opaque: bool) -> Surface:
        """The picture at the camera's size, with straight alpha."""
        if opaque and not self.antialias:
            return shaded
        inputs = {"shaded": shaded, "bilinear": bilinear(self._commands.device), "size": self.size}
        return self._commands.compute(program("resolve", ANTIALIAS=self.antialias), inputs, self.size, COLOR)

    def depth(self) -> Floats:
        nearest = read_depth(self._commands, self.layers[-1].depth)
        if len(self.layers) > 1:
            nearest = np.maximum(nearest, read_depth(self._commands, self.layers[0].depth))
        return self.frustum.distance(nearest).astype(np.float32)


def _frustum_of(camera: Camera, bounds: Floats) -> Frustum:
    window = (np.array([(0, 0), camera.size]) - 0.5 - camera.center) / camera.focal
    if not camera.ortho_height:
        return Frustum(camera.position, camera.axes, window, near_plane(camera.position, bounds))
    distances = (space.corners(bounds) - camera.position) @ camera.axes[2]
    margin = 0.01 * space.diagonal(bounds)
    near = max(float(distances.min()) - margin, 0)
    return Frustum(camera.position, camera.axes, window, near, max(float(distances.max()), near) + margin)
