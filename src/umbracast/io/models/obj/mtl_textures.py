"""Reads the texture statements of an MTL material, with their options.

Each statement has a scale and an offset of its own, but a mesh has one set of texture coordinates. Those
follow the map that repeats least, and any map that lies otherwise is resampled to match it.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from umbracast.core import validate
from umbracast.core.arrays import Floats, Pixels
from umbracast.core.color import to_linear, to_srgb
from umbracast.io.files import companion_file, printable
from umbracast.io.images import texture_image
from umbracast.io.models.attributes import zero_bad_rows
from umbracast.io.models.obj import wavefront
from umbracast.scene.meshes.material import Texture

#: The options, grouped by how many arguments they take.
_OPTION = rb"""
    -(?:blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type) \s++ \S++
  | -(?:mm|o|s|t) \s++ \S++ (?:\s++ [-+.,\deE]++ (?!\S)){0,2}
"""
#: The specification puts the options before the file's name, and some exporters put them after it.
_LEADING_OPTIONS = re.compile(rb"(?:(?:%b)\s++)*" % _OPTION, re.VERBOSE)
_TRAILING_OPTIONS = re.compile(rb"\.\w{3,4}((?:\s++(?:%b))++)\s*+\Z" % _OPTION, re.VERBOSE)
_ONE_OPTION = re.compile(_OPTION, re.VERBOSE)
#: The bands that `-imfchan` names. Its `l`, for luminance, is none of them.
_BANDS = {b"r": "R", b"g": "G", b"b": "B", b"m": "A"}
#: Texels. Resampling enlarges a side of a map to no more than this.
_MAX_RESAMPLED_SIDE = 4096


class UvMapping(NamedTuple):
    """The `-s` and `-o` options, as Blender reads them: a file's coordinates are scaled and then offset."""

    scale: tuple[float, float] = (1, 1)
    offset: tuple[float, float] = (0, 0)

    def apply(self, uv: Floats) -> Floats:
        """Converts coordinates (N, 2) to a mesh's, whose v runs downwards from the top left corner."""
        (scale_u, scale_v), (offset_u, offset_v) = self
        return zero_bad_rows(uv * (scale_u, -scale_v) + (offset_u, 1 - offset_v))


class MaterialTextures(NamedTuple):
    """What a material's texture statements come to."""

    #: `map_Kd`, or else plain white, with `map_d` as its alpha.
    diffuse: Texture | None = None
    has_color: bool = False
    emissive: Texture | None = None
    mapping: UvMapping = UvMapping()


class _Map(NamedTuple):
    """One texture statement."""

    image: Pixels
    #: The arguments of each option, by its name.
    options: dict[bytes, list[bytes]]

    @property
    def wrap(self) -> str:
        return "clamp" if self.options.get(b"-clamp") == [b"on"] else "repeat"

    @property
    def mapping(self) -> UvMapping:
        scale_u, scale_v = self._pair(b"-s", 1, 1)
        return UvMapping((scale_u or 1, scale_v or 1), self._pair(b"-o", 0, 0))

    def colors(self, mapping: UvMapping) -> Pixels:
        """The image, with `-mm` applied to its linear colours, for coordinates that follow `mapping`."""
        image = self.image
        base, gain = self._pair(b"-mm", 0, 1)
        if (base, gain) != (0, 1):
            levels = np.rint(255 * to_srgb(base + gain * to_linear(np.arange(256) / 255))).astype(np.uint8)
            image = np.dstack([levels[image[..., :3]], image[..., 3]])
        return self._resample(image, mapping)

    def alpha(self, mapping: UvMapping, *, is_color_map: bool) -> Pixels:
        """The channel that `-imfchan` names, or else the image's alpha, or its luminance if it is opaque.

        Exporters name the colour map as `map_d` too, and then mean its alpha even if it has none.
        """
        has_alpha = is_color_map or self.image[..., 3].min() < 255
        band = _BANDS.get(self.options.get(b"-imfchan", [b"m" if has_alpha else b"l"])[0])
        image = Image.fromarray(self.image)
        base, gain = self._pair(b"-mm", 0, 1)
        levels = np.rint(255 * base + gain * np.arange(256)).clip(0, 255).astype(np.uint8)
        channel = np.asarray(image.getchannel(band) if band else image.convert("L"))
        return self._resample(levels[channel], mapping)

    def _pair(self, option: bytes, *defaults: float) -> tuple[float, float]:
        """An option's first two numbers, with the default for each that is missing or unreadable."""
        words = [*self.options.get(option, ()), b"", b""]
        numbers = (wavefront.leading_number(word.replace(b",", b".")) for word in words)
        first, second = (
            number if abs(number) < validate.MAX_COORDINATE else default
            for number, default in zip(numbers, defaults, strict=False)
        )
        return first, second

    def _resample(self, image: Pixels, target: UvMapping) -> Pixels:
        """What this map shows over one tile of a map that has the `target` mapping."""
        if (own := self.mapping) == target:
            return image
        image = image[::-1]  # v runs upwards.
        for axis, size in enumerate(image.shape[1::-1]):
            ratio = np.clip(own.scale[axis] / target.scale[axis], -_MAX_RESAMPLED_SIDE, _MAX_RESAMPLED_SIDE)
            count = max(size, min(round(size * abs(ratio)), _MAX_RESAMPLED_SIDE))
            centers = ((np.arange(count) + 0.5) / count - target.offset[axis]) * ratio + own.offset[axis]
            centers = centers.clip(0, 1) if self.wrap == "clamp" else centers % 1
            image = image.take((centers * size).astype(int), 1 - axis, mode="clip")
        return image[::-1]


class TextureLoader:
    """Loads the textures of one model's materials. Each image is decoded once."""

    def __init__(self, model: Path) -> None:
        self._model = model
        self._images: dict[tuple[Path, bytes], Pixels | None] = {}

    def load(self, statements: dict[bytes, bytes], folder: Path) -> MaterialTextures:
        """`statements` holds a material's arguments by keyword, and `folder` is that of its library."""
        maps = [self._read_map(statements.get(key, b""), folder) for key in (b"map_kd", b"map_d", b"map_ke")]
        if not any(maps):
            return MaterialTextures()
        color, mask, glow = maps
        leader = min(filter(None, maps), key=lambda each: abs(np.prod(each.mapping.scale)))
        mapping = leader.mapping

        def texture(image: Pixels, source: _Map) -> Texture:
            return Texture(image, source.wrap if source.mapping == mapping else leader.wrap)

        diffuse = texture(color.colors(mapping), color) if color else None
        if mask:
            alpha = mask.alpha(mapping, is_color_map=bool(color and color.image is mask.image))
            diffuse = texture(_with_alpha(diffuse.image if diffuse else None, alpha), color or mask)
        emissive = texture(glow.colors(mapping), glow) if glow else None
        return MaterialTextures(diffuse, bool(color), emissive, mapping)

    def _read_map(self, arguments: bytes, folder: Path) -> _Map | None:
        """Returns None if the statement is empty, or its image is missing or damaged."""
        leading = _LEADING_OPTIONS.match(arguments)
        assert leading  # It matches at least the empty string.
        option_text, name = leading[0], wavefront.file_name(arguments[leading.end() :])
        if trailing := _TRAILING_OPTIONS.search(name):
            option_text, name = option_text + trailing[1], name[: trailing.start(1)]
        if not name:
            return None
        if (folder, name) not in self._images:
            self._images[folder, name] = texture_image(
                self._model, printable(name), lambda: companion_file(self._model, name, folder).read_bytes()
            )
        options = {option: words for option, *words in map(bytes.split, _ONE_OPTION.findall(option_text))}
        image = self._images[folder, name]
        return None if image is None else _Map(image, options)


def _with_alpha(colors: Pixels | None, alpha: Pixels) -> Pixels:
    """The colours, or plain white, with this alpha, at the finer of their two resolutions."""
    mask = Image.fromarray(alpha)
    image = Image.new("RGB", mask.size, "white") if colors is None else Image.fromarray(colors).convert("RGB")
    size = max(image.size, mask.size, key=lambda size: size[0] * size[1])
    image = image.resize(size, Image.Resampling.BILINEAR)
    image.putalpha(mask.resize(size, Image.Resampling.BILINEAR))
    return np.asarray(image)
