// The sky's light at a surface: what would arrive in the open, and the fraction of that which does.

#import gbuffer::gbuffer::{Surface}
#import sky::sky_visibility::{unpack_sky_visibility}

// Whether there is a `sky_visibility` buffer, and whether it is smaller than the G-buffer.
#define SKY_VISIBILITY: none | full | reduced

// For red, green and blue, the nine coefficients of `sky_irradiance`.
#uniform sky_red: mat3x3f
#uniform sky_green: mat3x3f
#uniform sky_blue: mat3x3f
// The G-buffer's pixels for each texel of `sky_visibility`.
#uniform sky_step: f32
// What multiplies `sky_reflections` (rgb), and the sky's heading as a fraction of a turn (w).
#uniform sky_tint: vec4f

#binding sky_visibility: texture_2d<u32>
#binding sky_reflections: texture_2d<f32>
#binding sky_sampler: sampler

const PI = 3.14159265;
// A level of `sky_reflections` is blurred by this many of its texels.
const LOBE_TEXELS = 1.5;
// A texel whose depth differs from the pixel's by this fraction counts half as much.
const DEPTH_TOLERANCE = 0.01;

// The colour of a white surface in the open.
fn sky_irradiance(n: vec3f) -> vec3f {
    let a = vec3f(1.0, n.x, n.y);
    let b = vec3f(n.z, n.x * n.y, n.y * n.z);
    let c = vec3f(n.z * n.x, 3.0 * n.z * n.z - 1.0, n.x * n.x - n.y * n.y);
    let red = sky_red[0] * a + sky_red[1] * b + sky_red[2] * c;
    let green = sky_green[0] * a + sky_green[1] * b + sky_green[2] * c;
    let blue = sky_blue[0] * a + sky_blue[1] * b + sky_blue[2] * c;
    return max(vec3f(1.0) * mat3x3f(red, green, blue), vec3f(0.0));
}

// The sky's radiance in a direction, blurred as a GGX lobe of this alpha would reflect it.
fn sky_reflection(direction: vec3f, alpha: f32) -> vec3f {
    let uv = vec2f(atan2(direction.x, direction.y) / (2.0 * PI) + 0.5 - sky_tint.w, acos(clamp(direction.z, -1.0, 1.0)) / PI);
    let rows = f32(textureDimensions(sky_reflections).y);
    let level = log2(max(1.4 * alpha * rows / (PI * LOBE_TEXELS), 1.0));
    return textureSampleLevel(sky_reflections, sky_sampler, uv, level).rgb * sky_tint.rgb;
}

// The fractions of the sky's light (x) and of the ambient light (y) that reach a surface.
fn read_sky_visibility(surface: Surface, pixel: vec2f) -> vec2f {
#if SKY_VISIBILITY == none
    return vec2f(1.0);
#else if SKY_VISIBILITY == full
    let roots = unpack_sky_visibility(textureLoad(sky_visibility, vec2i(pixel), 0).x).xy;
    return roots * roots;
#else
    // Joint bilateral upsampling (Kopf et al., 2007), guided by depth.
    let position = (floor(pixel) - floor(sky_step / 2.0)) / sky_step;
    let corner = floor(position);
    let t = position - corner;
    let last = vec2i(textureDimensions(sky_visibility)) - 1;
    let low = max(vec2i(corner), vec2i(0));
    let high = min(vec2i(corner) + 1, last);
    let sum = upsampling_term(surface, low, (1.0 - t.x) * (1.0 - t.y))
        + upsampling_term(surface, vec2i(high.x, low.y), t.x * (1.0 - t.y))
        + upsampling_term(surface, vec2i(low.x, high.y), (1.0 - t.x) * t.y)
        + upsampling_term(surface, high, t.x * t.y);
    let roots = sum.xy / sum.z;
    return roots * roots;
#endif
}

// A texel's two values, times its weight, and then that weight.
fn upsampling_term(surface: Surface, texel: vec2i, bilinear_weight: f32) -> vec3f {
    let stored = unpack_sky_visibility(textureLoad(sky_visibility, texel, 0).x);
    let difference = (stored.z - surface.view_depth) / (DEPTH_TOLERANCE * max(surface.view_depth, 1e-20));
    return vec3f(stored.xy, 1.0) * ((bilinear_weight + 0.01) / (1.0 + min(difference * difference, 1e12)));
}
