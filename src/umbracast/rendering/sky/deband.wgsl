// Smooths the steps in the sky's visibility, along one axis. Each step is the edge of one map's shadow, so it is
// small. A pair of neighbours counts only if the pixel lies within about a step of the line between them, which
// keeps contact shadows and the edges of objects.

#import sky::sky_visibility::{pack_sky_visibility, unpack_sky_visibility}

// The texels from one tap to the next.
#uniform tap_spacing: vec2f
// The height of one map's step.
#uniform step_height: f32

#binding visibility: texture_2d<u32>

const PAIRS = 4.0;
// Two neighbours that differ by more than this many steps lie across an edge.
const MAX_STEPS_APART = 5.0;
// On a plane, the reciprocal of the depth is linear across the image to within this fraction.
const PLANE_TOLERANCE = 0.02;

// The two fractions (xy) and the depth (z).
fn read_visibility(position: vec2f) -> vec3f {
    let texel = clamp(vec2i(position), vec2i(0), vec2i(textureDimensions(visibility)) - 1);
    let stored = unpack_sky_visibility(textureLoad(visibility, texel, 0).x);
    return vec3f(stored.xy * stored.xy, stored.z);
}

fn main(pixel: vec2f) -> u32 {
    let center = read_visibility(pixel);
    var sum = vec3f(center.xy, 1.0);
    for (var pair = 1.0; pair <= PAIRS; pair += 1.0) {
        let a = read_visibility(pixel + pair * tap_spacing);
        let b = read_visibility(pixel - pair * tap_spacing);
        let mean = (a.xy + b.xy) / 2.0;
        let is_planar = abs(center.z * (a.z + b.z) - 2.0 * a.z * b.z) < 2.0 * PLANE_TOLERANCE * a.z * b.z;
        let departure = max(abs(mean - center.xy), abs(a.xy - b.xy) / MAX_STEPS_APART);
        sum += vec3f(mean, 1.0) * (2.0 * f32(is_planar) * saturate(2.0 - max(departure.x, departure.y) / step_height));
    }
    return pack_sky_visibility(sum.xy / sum.z, center.z);
}
