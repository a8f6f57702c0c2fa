// Averages the sums of a block's grid points, across in one pass and down in the next. Each member of the block
// has a copy on either side of a point, and those of the two that lie on the point's own surface are used.

#import gbuffer::gbuffer::{Surface, read_gbuffer}
#import shadows::sampled::interleaving::{block_size, deinterleave, grid_step, pixel_of_grid_point, tile_size}

// The first pass writes sums. The second writes a light's shadow mask, or the sky's packed visibility.
#define OUTPUT: sums | shadow_mask | sky_visibility

#if OUTPUT == sky_visibility
#import sky::sky_visibility::{pack_sky_visibility}
#endif

// How far from a corner, in metres, the maps may let light through it.
#uniform leak_width: f32
// A surface that would get less light than this in the open, as a ceiling does of the sky's, fades into shadow.
// If it is 0, a surface that no map faces is unshadowed.
#uniform min_unshadowed: f32

#binding sums: texture_2d<f32>

// A neighbour lies on the same surface if its normal has at least this cosine with the point's own...
const MIN_NORMAL_COSINE = 0.75;
// ...and if it is no further from the point's plane than this fraction of the distance between the two.
const MAX_PLANE_SLOPE = 0.4;

// Corners are looked for within this fraction of the image's height. The other surface must rise by at least this
// slope, and be no further away than this many times what it seems.
const MAX_LEAK_FRACTION = 0.03;
const MIN_CORNER_SLOPE = 0.05;
const MAX_CORNER_DISTANCE = 10.0;

// A surface that gets less than this fraction of the light is dark. Grazing maps leak a little far from a corner.
const MAX_DARK_FRACTION = 0.02;
// From there up to this fraction, the removal of leaks fades out.
const MIN_LIT_FRACTION = 0.04;

// The sums at a grid point, and in `weight` whether they count.
struct Neighbor {
    sums: vec4f,
    weight: f32,
}

fn read_sums(point: vec2f) -> vec4f {
#if OUTPUT == sums
    return textureLoad(sums, deinterleave(point), 0);
#else
    return textureLoad(sums, vec2i(point), 0);
#endif
}

fn read_neighbor(center: Surface, point: vec2f) -> Neighbor {
    let surface = read_gbuffer(pixel_of_grid_point(point));
    let offset = surface.position - center.position;
    let is_same_surface = surface.exists && dot(surface.geometric_normal, center.geometric_normal) > MIN_NORMAL_COSINE
        && abs(dot(offset, center.geometric_normal)) <= MAX_PLANE_SLOPE * length(offset);
    let is_inside = all(point >= vec2f(0.0)) && all(point < tile_size * block_size);
    return Neighbor(read_sums(max(point, vec2f(0.0))), f32(is_same_surface && is_inside));
}

fn gather(center: Surface, point: vec2f, axis: vec2f) -> vec4f {
    var total = read_sums(point);
    for (var distance = 1.0; distance < block_size; distance += 1.0) {
        let after = read_neighbor(center, point + axis * distance);
        let before = read_neighbor(center, point + axis * (distance - block_size));
        let weights = vec2f(after.weight * (block_size - distance), before.weight * distance);
        total += (after.sums * weights.x + before.sums * weights.y) / max(weights.x + weights.y, 1e-6);
    }
    return total;
}

// The light that arrives (x) and that would without shadows (y), from the maps of one row of a block.
fn row_sums(point: vec2f) -> vec2f {
    return read_sums(clamp(point, vec2f(0.0), tile_size * block_size - 1.0)).xy;
}

// Whether the point's block can be dark, judging by its own row.
fn may_be_dark_at(point: vec2f) -> bool {
    let found = row_sums(point);
    return found.x < MIN_LIT_FRACTION * block_size * found.y;
}

// The fraction of the light that reaches the point's block, from all of its maps.
fn block_fraction_at(point: vec2f) -> f32 {
    var found = vec2f(0.0);
    for (var row = 0.0; row < block_size; row += 1.0) {
        found += row_sums(vec2f(point.x, floor(point.y / block_size) * block_size + row));
    }
    return select(1.0, found.x / found.y, found.y > 0.0);
}

// Whether another surface rises within a step from the point, and its own goes on for a step the other way.
fn is_in_corner(center: Surface, point: vec2f, step: vec2f) -> bool {
    let offset = read_gbuffer(pixel_of_grid_point(point + step)).position - center.position;
    let rises = dot(offset, center.geometric_normal) > MIN_CORNER_SLOPE * length(offset);
    let is_near = length(offset) < MAX_CORNER_DISTANCE * length(step) * grid_step * center.footprint;
    return rises && is_near && read_neighbor(center, point - step).weight > 0.0;
}

// Where thin walls meet, a map lets light in along the seam. A point is in such a seam if another surface rises
// beside it, and its own is dark as far away on the other side. It then gets no more light than arrives there.
fn without_leaks(center: Surface, point: vec2f, fraction: f32) -> f32 {
    let reach = ceil(min(leak_width / (center.footprint * grid_step), MAX_LEAK_FRACTION * tile_size.y * block_size));
    var step = vec2f(reach, 0.0);
    var is_dark = false;
    for (var side = 0; side < select(0, 4, fraction > 0.0 && reach > 0.0); side++) {
        is_dark |= may_be_dark_at(point - step);
        step = vec2f(-step.y, step.x);
    }
    var least = fraction;
    // A software driver runs both sides of a branch, so the costly test has a loop of its own, which is mostly empty.
    for (var side = 0; side < select(0, 4, is_dark); side++) {
        let beyond = block_fraction_at(point - step);
        let limit = mix(beyond, fraction, smoothstep(MAX_DARK_FRACTION, MIN_LIT_FRACTION, beyond));
        least = select(least, min(least, limit), is_in_corner(center, point, step));
        step = vec2f(-step.y, step.x);
    }
    return least;
}

#if OUTPUT == sky_visibility
fn main(pixel: vec2f) -> u32 {
#else
fn main(pixel: vec2f) -> vec4f {
#endif
    let point = floor(pixel);
    let surface = read_gbuffer(pixel_of_grid_point(point));
#if OUTPUT == sums
    return gather(surface, point, vec2f(1.0, 0.0));
#else
    let total = gather(surface, point, vec2f(0.0, 1.0));
    let unshadowed = max(total.yw, vec2f(min_unshadowed, 0.0));
    var fractions = select(vec2f(1.0), total.xz / unshadowed, unshadowed > vec2f(0.0));
    fractions.x = without_leaks(surface, point, fractions.x);
#endif
#if OUTPUT == shadow_mask
    return vec4f(fractions.x, 0.0, 0.0, 0.0);
#else if OUTPUT == sky_visibility
    return pack_sky_visibility(fractions, select(0.0, surface.view_depth, surface.exists));
#endif
}
