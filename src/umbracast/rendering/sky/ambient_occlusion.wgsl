// Screen-space ambient occlusion, which shows the corners of rooms that no sky reaches. It dims only the ambient
// light, which stands for light that has bounced. Blending adds up the open taps (z) and all the taps (w).

#import gbuffer::gbuffer::{gbuffer_depth, read_gbuffer}
#import shadows::sampled::interleaving::{block_size, grid_point_of, pixel_of_grid_point, tile_size}

#uniform tap_count: f32

const GOLDEN_ANGLE = 2.3999632;
// The taps reach this fraction of the image's height. They lie closer together towards the middle.
const MAX_RADIUS = 0.22;
// A neighbour that rises from the surface by a smaller sine than this is taken for rounding error.
const MIN_SINE = 0.1;
// A neighbour stops counting at this many times the distance that it seems to have, since it floats in front.
const MAX_STRETCH = 5.0;
const STRENGTH = 2.2;

fn main(pixel: vec2f) -> vec4f {
    let center_pixel = pixel_of_grid_point(grid_point_of(pixel));
    let center = read_gbuffer(center_pixel);
    let size = vec2f(textureDimensions(gbuffer_depth));
    let tile = floor(pixel / tile_size);
    let tile_count = block_size * block_size;
    var sums = vec2f(0.0);
    for (var tap = 0.0; tap < tap_count; tap += 1.0) {
        let index = tap * tile_count + tile.y * block_size + tile.x;
        let along = (index + 0.5) / (tap_count * tile_count);
        let radius = 1.5 + along * sqrt(along) * MAX_RADIUS * size.y;
        let tap_pixel = floor(center_pixel + radius * vec2f(cos(index * GOLDEN_ANGLE), sin(index * GOLDEN_ANGLE))) + 0.5;
        let neighbor = read_gbuffer(clamp(tap_pixel, vec2f(0.5), size - 0.5));
        let offset = neighbor.position - center.position;
        let distance = max(length(offset), 1e-20);
        let sine = saturate(dot(center.shading_normal, offset) / distance - MIN_SINE);
        let nearness = saturate(2.0 - 2.0 * distance / (MAX_STRETCH * radius * center.footprint));
        sums += vec2f(1.0 - STRENGTH * sine * nearness * f32(neighbor.exists), 1.0);
    }
    return vec4f(0.0, 0.0, sums / tap_count);
}
