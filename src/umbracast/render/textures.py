"""Images on the device, with their mip levels."""

import weakref
from typing import Any

import numpy as np
from PIL import Image

from umbracast.render.commands import Commands
from umbracast.render.device import COLOR, Device, Surface
from umbracast.render.program import program
from umbracast.scene.material import Texture
from umbracast.scene.values import Pixels

_ADDRESS_MODES = {"repeat": "repeat", "clamp": "clamp-to-edge", "mirror": "mirror-repeat"}


def sampler_for(device: Device, texture: Texture) -> Any:
    return device.sampler(
        address_mode_u=_ADDRESS_MODES[texture.wrap[0]],
        address_mode_v=_ADDRESS_MODES[texture.wrap[1]],
        mag_filter="linear" if texture.smooth else "nearest",
        min_filter="linear",
        mipmap_filter="linear",
        max_anisotropy=8 if texture.smooth and not device.is_software else 1,
    )


def bilinear(device: Device) -> Any:
    return device.sampler(mag_filter="linear", min_filter="linear", mipmap_filter="linear")


def upload(commands: Commands, pixels: Pixels) -> Surface:
    """A texture with all its mip levels, averaged in linear light."""
    device = commands.device
    if max(pixels.shape) > device.longest_side:
        pixels = np.asarray(Image.fromarray(pixels).reduce(-(-max(pixels.shape) // device.longest_side)))
    height, width, _ = pixels.shape
    count = max(width, height).bit_length()
    surface = device.texture((width, height), COLOR, count)
    device.raw.queue.write_texture(
        {"texture": surface.raw}, pixels, {"bytes_per_row": 4 * width}, (width, height, 1)
    )
    larger = surface.raw.create_view(mip_level_count=1)
    for level in range(1, count):
        size = max(width >> level, 1), max(height >> level, 1)
        view = surface.raw.create_view(base_mip_level=level, mip_level_count=1)
        inputs = {"larger": larger, "bilinear": bilinear(device), "size": size}
        commands.fill(program("mip_level"), inputs, Surface(surface.raw, view, size, COLOR))
        larger = view
    return surface


class TextureStore:
    """Uploads each image once, and keeps it for as long as something else holds it."""

    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self._uploaded: weakref.WeakValueDictionary[int, DeviceImage] = weakref.WeakValueDictionary()

    def get(self, pixels: Pixels) -> "DeviceImage":
        image = self._uploaded.get(id(pixels))
        if image is None:
            image = self._uploaded[id(pixels)] = DeviceImage(pixels, upload(self._commands, pixels))
        return image


class DeviceImage:
    def __init__(self, pixels: Pixels, surface: Surface) -> None:
        self.pixels, self.surface = pixels, surface
