"""A soft shadow as the sum of many hard ones, which can be added up a few at a time."""

import math
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from umbracast.rendering.gbuffer.camera_view import CameraView
from umbracast.rendering.gbuffer.gbuffer import GBuffer
from umbracast.rendering.gpu.device import HDR_FORMAT, GpuTexture
from umbracast.rendering.gpu.encoder import Draw, Encoder, Rectangle
from umbracast.rendering.gpu.program import Inputs, Program, program
from umbracast.rendering.shadows.maps.shadow_map import OrthographicMap
from umbracast.rendering.shadows.shadow_filter import ShadowFilter

#: `OUTPUT` of the last pass of gather.wgsl, and the format of each.
Output = Literal["shadow_mask", "sky_visibility"]
_OUTPUT_FORMATS = {"shadow_mask": "rg8unorm", "sky_visibility": "r32uint"}
#: Light leaks this many texels into the corners of a room that is lit from outside.
_LEAK_TEXELS = 4
#: `min_unshadowed` in gather.wgsl. Level ground gets 0.5.
_MIN_SKY_LIGHT = 0.004
#: The spacing of the taps in each round of debanding, as a fraction of the image's longer side.
_DEBAND_SPACINGS = (1 / 128, 1 / 640)


class Sample(NamedTuple):
    """One hard shadow, with its share of the light."""

    shadow: ShadowFilter
    weight: float


class Interleaving(NamedTuple):
    """How the maps are shared among the pixels, as in interleaving.wgsl."""

    block_size: int
    grid_step: int = 1


class Mask(NamedTuple):
    """A finished shadow on one G-buffer."""

    texture: GpuTexture
    #: The G-buffer's pixels for each texel.
    step: int


class SampledShadow:
    """The shadow of one light or of the sky, on all the G-buffers of a view.

    `batches` yields the samples, and may draw their maps as it goes. Each batch is dropped once it is added.
    The sky's visibility takes about `occlusion_taps` for each block, for the ambient light.
    """

    def __init__(
        self,
        encoder: Encoder,
        view: CameraView,
        batches: Iterable[list[Sample]],
        interleaving: Interleaving,
        output: Output,
        occlusion_taps: int = 0,
    ) -> None:
        self._encoder = encoder
        self._batches = iter(batches)
        # Glass shows its own shadows faintly, so it can do with a coarser answer.
        step = max(interleaving.grid_step, round(2 * view.supersampling)) if output == "sky_visibility" else 1
        on_glass = Interleaving(4, step)
        self._sums = [
            _Sums(
                encoder, gbuffer, on_glass if gbuffer.is_transparent else interleaving, output, occlusion_taps
            )
            for gbuffer in view.gbuffers
        ]
        #: It is empty until `advance` has returned True.
        self.masks: dict[GBuffer, Mask] = {}

    def advance(self, deadline: float = math.inf) -> bool:
        """Adds samples until `time.perf_counter` passes the deadline. Returns whether all have been added."""
        while not self.masks and time.perf_counter() < deadline:
            if batch := next(self._batches, None):
                for sums in self._sums:
                    sums.add(batch)
            else:
                self.masks = {sums.gbuffer: sums.finish() for sums in self._sums}
                self._sums = []
            if deadline < math.inf:
                self._encoder.wait()
        return bool(self.masks)


class _Sums:
    """The running sums for one G-buffer, deinterleaved. Only the part of it that shows a surface is drawn."""

    def __init__(
        self,
        encoder: Encoder,
        gbuffer: GBuffer,
        interleaving: Interleaving,
        output: Output,
        occlusion_taps: int,
    ) -> None:
        self._encoder, self.gbuffer, self._interleaving, self._output = encoder, gbuffer, interleaving, output
        block_size, stride = interleaving.block_size, math.prod(interleaving)
        self._tile_size = math.ceil(gbuffer.size[0] / stride), math.ceil(gbuffer.size[1] / stride)
        left, top, right, bottom = gbuffer.scissor_around(gbuffer.receiver_bounds.near > -math.inf) or (
            0,
            0,
            1,
            1,
        )
        #: The blocks that show a surface.
        self._blocks = left // stride, top // stride, math.ceil(right / stride), math.ceil(bottom / stride)
        self._inputs = gbuffer.inputs | interleaving._asdict() | {"tile_size": self._tile_size}
        self._count = 0
        self._texel_size = 0.0
        size = self._tile_size[0] * block_size, self._tile_size[1] * block_size
        self._texture = encoder.clear(encoder.pool.acquire(size, HDR_FORMAT))
        if occlusion_taps:
            shader = program("sky/ambient_occlusion.wgsl", **gbuffer.defines)
            inputs = self._inputs | {"tap_count": math.ceil(occlusion_taps / block_size**2)}
            encoder.additive_pass([Draw(shader, inputs, (0, 0, *size))], self._texture)

    def add(self, batch: list[Sample]) -> None:
        defines = self.gbuffer.defines | {"COSINE_WEIGHTED": self._output == "sky_visibility"}
        draws = [
            Draw(
                program("shadows/sampled/accumulate.wgsl", **defines, **shadow.defines),
                self._inputs | shadow.inputs(self.gbuffer) | {"weight": weight},
                self._tile(index),
            )
            for index, (shadow, weight) in enumerate(batch, self._count)
        ]
        self._encoder.additive_pass(draws, self._texture)
        self._count += len(batch)
        for shadow, _ in batch:
            if isinstance(shadow.shadow_map, OrthographicMap):
                self._texel_size = max(self._texel_size, shadow.shadow_map.texel_size)

    def finish(self) -> Mask:
        """Averages each block, and for the sky smooths the steps between its maps."""
        is_shadowed_sky = self._output == "sky_visibility" and self._count > 0
        inputs = self._inputs | {
            "leak_width": _LEAK_TEXELS * self._texel_size,
            "min_unshadowed": _MIN_SKY_LIGHT if is_shadowed_sky else 0,
        }
        texture = self._texture
        for output, texture_format in ("sums", HDR_FORMAT), (self._output, _OUTPUT_FORMATS[self._output]):
            shader = program("shadows/sampled/gather.wgsl", OUTPUT=output, **self.gbuffer.defines)
            texture = self._filter(shader, inputs | {"sums": texture}, texture_format)
        for fraction in _DEBAND_SPACINGS if is_shadowed_sky else ():
            spacing = math.floor(fraction * max(texture.size))
            for axis in ((spacing, 0), (0, spacing)) if spacing else ():
                inputs = {"visibility": texture, "tap_spacing": axis, "step_height": 2 / self._count}
                texture = self._filter(program("sky/deband.wgsl"), inputs, texture.format)
        return Mask(texture, self._interleaving.grid_step)

    def _tile(self, index: int) -> Rectangle:
        """The part of the sums that a sample adds to."""
        row, column = divmod(index % self._interleaving.block_size**2, self._interleaving.block_size)
        x, y = column * self._tile_size[0], row * self._tile_size[1]
        left, top, right, bottom = self._blocks
        return x + left, y + top, x + right, y + bottom

    def _filter(self, shader: Program, inputs: Inputs, texture_format: str) -> GpuTexture:
        encoder = self._encoder
        left, top, right, bottom = (edge * self._interleaving.block_size for edge in self._blocks)
        target = encoder.clear(encoder.pool.acquire(self._texture.size, texture_format))
        return encoder.fullscreen_pass(
            shader, inputs, target, scissor=(left, top, right, bottom), skip_background=False
        )
