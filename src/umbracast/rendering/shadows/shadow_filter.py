"""The settings of one light's shadow filter, and the defines and inputs that shadow_filter.wgsl takes."""

from typing import Any, NamedTuple

from umbracast.rendering.gbuffer.gbuffer import GBuffer
from umbracast.rendering.gpu.composer import shader_constant
from umbracast.rendering.shadows.early_out.edge_map import build_edge_map
from umbracast.rendering.shadows.maps.shadow_map import ShadowMap
from umbracast.rendering.shadows.sample_patterns import disc_taps, tap_counts
from umbracast.scene.lights import MAX_SAMPLES

#: `narrow_radius` in pcss.wgsl, in pixels of the finished picture.
_NARROW_RADIUS = 8


class ShadowFilter(NamedTuple):
    """How a light's map is turned into its shadow. Equal values give equal shadows, so it is a cache key."""

    shadow_map: ShadowMap
    #: The map's `state` when this was made.
    map_state: object
    #: `FILTER` in shadow_filter.wgsl.
    kind: str
    #: `light_size` in filter_kernel.wgsl.
    size: float
    #: The name of the sample pattern.
    pattern: str
    samples: int
    show_acne: bool
    #: As `CameraView.supersampling`.
    supersampling: float
    #: Whether the bumps of an unlit scan are kept from shadowing it.
    ignores_scan_noise: bool = False

    @property
    def is_noisy(self) -> bool:
        """Whether the kernel rotates from pixel to pixel, so that the result needs denoising."""
        is_wide = bool(self.size > shader_constant("shadows/filter_kernel.wgsl", "NOISY_RADIUS"))
        return self.kind == "pcss" or (self.kind == "pcf" and is_wide)

    @property
    def defines(self) -> dict[str, Any]:
        return {
            "FILTER": self.kind,
            "SHOW_ACNE": self.show_acne,
            "IGNORE_SCAN_NOISE": self.ignores_scan_noise,
            "ROTATE_KERNEL": self.is_noisy,
            "MAX_SAMPLES": MAX_SAMPLES,
            **self.shadow_map.defines,
        }

    def inputs(self, gbuffer: GBuffer) -> dict[str, Any]:
        """The inputs for filtering at this G-buffer's surfaces. For PCSS, this builds the edge map."""
        filter_counts, search_counts = tap_counts(self.samples)
        return self.shadow_map.inputs(gbuffer.frustum.position) | {
            "light_size": self.size,
            "filter_tap_counts": filter_counts,
            "search_tap_counts": search_counts,
            "narrow_radius": _NARROW_RADIUS * self.supersampling,
            "disc_taps": disc_taps(self.pattern, self.samples),
            "edge_map": build_edge_map(self.shadow_map, self.size) if self.kind == "pcss" else None,
        }
