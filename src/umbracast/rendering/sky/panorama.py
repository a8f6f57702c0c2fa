"""Equirectangular images of radiance, whose top row is the zenith and whose middle column faces north."""

import functools

import numpy as np
from PIL import Image

from umbracast.core import vecmath
from umbracast.core.arrays import Floats


@functools.cache
def directions(height: int) -> Floats:
    """The unit vector (height, 2 × height, 3) through the centre of each texel."""
    azimuths = (np.arange(2 * height) + 0.5) * 180 / height - 180
    elevations = 90 - (np.arange(height) + 0.5) * 180 / height
    return vecmath.direction_from_angles(*np.meshgrid(azimuths, elevations))


@functools.cache
def solid_angles(height: int) -> Floats:
    """The steradians (height, 1) of a texel in each row."""
    return np.asarray(-np.diff(np.cos(np.linspace(0, np.pi, height + 1)))[:, None] * np.pi / height)


def resample(image: Floats, height: int) -> Floats:
    """The image (rows, columns, 3) with this many rows. Reducing it keeps the energy of a small sun."""
    method = Image.Resampling.BOX if height <= len(image) else Image.Resampling.BILINEAR
    channels = (Image.fromarray(np.asarray(image[..., index], np.float32)) for index in range(3))
    return np.stack([np.asarray(channel.resize((2 * height, height), method)) for channel in channels], -1)


def level_irradiance(image: Floats) -> Floats:
    """The colour (3,) of a level white surface under the image."""
    height = len(image)
    weights = np.maximum(directions(height)[..., 2], 0) * solid_angles(height) / np.pi
    return np.asarray(np.tensordot(weights, image, 2))


def blur(image: Floats, exponent: float) -> Floats:
    """Convolves the image over the sphere with the lobe cos^exponent, by the FFT of each row."""
    height = len(image)
    rays = directions(height)
    # From the first texel of each row to every texel, since the other texels of a row differ only by a turn.
    lobes = np.maximum(np.tensordot(rays[:, 0], rays, (1, 2)), 0) ** exponent * solid_angles(height)
    lobes /= lobes.sum((1, 2), keepdims=True)
    spectrum = np.einsum("ijk,jkc->ikc", np.fft.rfft(lobes), np.fft.rfft(image, axis=1))
    return np.maximum(np.fft.irfft(spectrum, axis=1), 0)
