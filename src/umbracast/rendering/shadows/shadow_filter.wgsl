// The fraction of a light that reaches a surface point, by the hard, PCF or PCSS filter.

#import gpu::math::{safe_normalize}
#import gbuffer::gbuffer::{Surface, scan_noise}
#import gbuffer::packing::{KIND_UNLIT_RECEIVER, KIND_UNSHADOWED}
#import shadows::filter_kernel::{ShadowSample}
#import shadows::maps::lookup::{direction_to_source}
#import shadows::occlusion::{shadow_query}

// "bilinear" is the hard test without its threshold, for the maps that a sampled shadow adds up.
#define FILTER: hard | bilinear | pcf | pcss
#define MAP_PROJECTION: orthographic | perspective
// Whether the bumps of an unlit scan are kept from shadowing it.
#define IGNORE_SCAN_NOISE: bool

#if FILTER == pcss
#import shadows::pcss::{sample_shadow_pcss}
#else if FILTER == pcf
#import shadows::pcf::{sample_shadow_pcf}
#else
#import shadows::occlusion::{bilinear_visibility, is_unoccluded}
#endif

#if MAP_PROJECTION == orthographic
#import shadows::valleys::{is_on_valley_floor}
#endif

// A scan's facets are tilted to face the light by at least about this cosine.
const MIN_SCAN_COSINE = 0.1;

// A scan's point, moved along its ray to the light until it is clear of the bumps. No shadow shifts by that.
fn clear_of_scan_noise(surface: Surface) -> Surface {
    let to_source = direction_to_source(surface.position);
    let tilt = max(MIN_SCAN_COSINE - dot(surface.geometric_normal, to_source), 0.0);
    var cleared = surface;
    cleared.position += to_source * (scan_noise / max(to_source.z, 0.25));
    cleared.geometric_normal = safe_normalize(surface.geometric_normal + tilt * to_source);
    cleared.shading_normal = cleared.geometric_normal;
    cleared.terminator_offset = 0.0;
    return cleared;
}

fn sample_shadow(seen: Surface, pixel: vec2f) -> ShadowSample {
    var surface = seen;
    if IGNORE_SCAN_NOISE && seen.kind == KIND_UNLIT_RECEIVER {
        surface = clear_of_scan_noise(seen);
    }
    let query = shadow_query(surface);
    // A software driver runs both sides of a branch, so the filters shorten their loops by this flag instead.
    var is_needed = surface.exists && query.faces_source;
#if MAP_PROJECTION == orthographic
    is_needed &= !is_on_valley_floor(surface, query, is_needed);
#endif
#if FILTER == pcss
    let result = sample_shadow_pcss(surface, query, pixel, is_needed);
#else if FILTER == pcf
    let result = sample_shadow_pcf(query, pixel, is_needed);
#else if FILTER == bilinear
    let result = ShadowSample(bilinear_visibility(query), false);
#else
    let result = ShadowSample(f32(is_unoccluded(query)), false);
#endif
    let visibility = select(0.0, result.visibility, is_needed);
    return ShadowSample(select(visibility, 1.0, surface.kind == KIND_UNSHADOWED), result.is_noisy);
}
