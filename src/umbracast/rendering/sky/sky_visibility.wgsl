// How much of the sky's light, and of the ambient light, reaches a surface. Both fractions are packed in one
// word with the surface's depth, so that a buffer of lower resolution can be enlarged without crossing edges.

// The square roots are stored, which keeps the steps between dark values small.
fn pack_sky_visibility(fractions: vec2f, view_depth: f32) -> u32 {
    let bytes = vec2u(vec2i(sqrt(saturate(fractions)) * 255.0 + 0.5));
    return bytes.x | (bytes.y << 8u) | ((bitcast<u32>(view_depth) << 1u) & 0xffff0000u);
}

// The square roots of the two fractions (xy), and the depth to within 0.4% (z).
fn unpack_sky_visibility(word: u32) -> vec3f {
    let bytes = vec2i(vec2u(word, word >> 8u) & vec2u(255u));
    return vec3f(vec2f(bytes) / 255.0, bitcast<f32>((word & 0xffff0000u) >> 1u));
}
