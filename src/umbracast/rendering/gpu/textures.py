"""Uploads images as mipmapped textures, and chooses their samplers."""

import itertools
import math
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from umbracast.core.arrays import Pixels
from umbracast.rendering.gpu.device import COLOR_FORMAT, Device, GpuTexture
from umbracast.rendering.gpu.encoder import Encoder
from umbracast.rendering.gpu.program import program
from umbracast.scene.meshes.material import Texture

_ADDRESS_MODES = {"repeat": "repeat", "clamp": "clamp-to-edge", "mirror": "mirror-repeat"}
#: Anisotropic filtering is used only on hardware, since a software driver pays for every tap.
_MAX_ANISOTROPY = 8
_CLAMPED = Texture(np.zeros((1, 1)), "clamp")


def sampler_for(device: Device, texture: Texture) -> Any:
    """The sampler for a material's texture, with its wrap modes and its magnification filter."""
    return device.sampler(
        address_mode_u=_ADDRESS_MODES[texture.wrap[0]],
        address_mode_v=_ADDRESS_MODES[texture.wrap[1]],
        mag_filter="linear" if texture.smooth else "nearest",
        min_filter="linear",
        mipmap_filter="linear",
        max_anisotropy=_MAX_ANISOTROPY if texture.smooth and not device.is_software else 1,
    )


def linear_sampler(device: Device) -> Any:
    """A sampler that filters linearly and clamps to the edge."""
    return device.sampler(mag_filter="linear", min_filter="linear", mipmap_filter="linear")


def anisotropic_sampler(device: Device) -> Any:
    """As `linear_sampler`, with anisotropic filtering on hardware."""
    return sampler_for(device, _CLAMPED)


class MipChain:
    """A texture with all its mip levels. Those of an sRGB texture are averaged in linear light.

    `shape` is that of the image's array. An image beyond the device's size limit is reduced to fit.
    """

    def __init__(self, encoder: Encoder, shape: tuple[int, ...], format: str = COLOR_FORMAT) -> None:
        self._encoder = encoder
        self.shape = shape
        self._reduction = math.ceil(max(shape) / encoder.device.max_texture_side)
        height, width = (math.ceil(side / self._reduction) for side in shape[:2])
        level_count = max(width, height).bit_length()
        self.texture = encoder.device.texture((width, height), format, level_count)
        self._levels = []
        for level in range(level_count):
            view = self.texture.raw.create_view(base_mip_level=level, mip_level_count=1)
            size = max(width >> level, 1), max(height >> level, 1)
            self._levels.append(GpuTexture(self.texture.raw, view, size, format))

    def write(self, pixels: Pixels) -> None:
        """Uploads the top level, and records the passes that generate the others."""
        device = self._encoder.device
        if self._reduction > 1:
            pixels = np.asarray(Image.fromarray(pixels).reduce(self._reduction))
        device.write_texture(self.texture, pixels)
        for larger, level in itertools.pairwise(self._levels):
            inputs = {"larger_level": larger, "linear_sampler": linear_sampler(device), "size": level.size}
            self._encoder.fullscreen_pass(program("gpu/mipmap.wgsl"), inputs, level)


@dataclass(eq=False)
class GpuImage:
    """An uploaded image. It holds on to its `pixels`, because `TextureCache` knows them by their `id`."""

    pixels: Pixels
    texture: GpuTexture


class TextureCache:
    """Uploads each image once, and keeps the texture for as long as something else refers to it."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._uploaded: weakref.WeakValueDictionary[tuple[int, bool], GpuImage] = (
            weakref.WeakValueDictionary()
        )

    def get(self, pixels: Pixels, *, is_color: bool) -> GpuImage:
        """A colour is decoded from sRGB as it is sampled, and data such as a normal is not."""
        image = self._uploaded.get((id(pixels), is_color))
        if image is None:
            chain = MipChain(self._encoder, pixels.shape, COLOR_FORMAT if is_color else "rgba8unorm")
            chain.write(pixels)
            image = self._uploaded[id(pixels), is_color] = GpuImage(pixels, chain.texture)
        return image
