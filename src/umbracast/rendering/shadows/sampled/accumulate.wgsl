// Tests one hard shadow map. Blending adds up the light that arrives (x), and what would without shadows (y).

#import gbuffer::gbuffer::{read_gbuffer}
#import shadows::maps::lookup::{direction_to_source}
#import shadows::sampled::interleaving::{grid_point_of, pixel_of_grid_point}
#import shadows::shadow_filter::{sample_shadow}

// Whether a map counts by its cosine with the surface. The sky's do, and those of a light count alike.
#define COSINE_WEIGHTED: bool

// The map's share of the light.
#uniform weight: f32

fn main(pixel: vec2f) -> vec4f {
    let gbuffer_pixel = pixel_of_grid_point(grid_point_of(pixel));
    let surface = read_gbuffer(gbuffer_pixel);
    let to_source = direction_to_source(surface.position);
    // A map that lies behind the triangle says nothing about its shadow.
    let cosine = min(dot(surface.shading_normal, to_source), dot(surface.geometric_normal, to_source) + surface.terminator_offset * 1e30);
    let unshadowed = weight * select(f32(cosine > 1e-3), max(cosine, 0.0), COSINE_WEIGHTED);
    return vec4f(unshadowed * sample_shadow(surface, gbuffer_pixel).visibility, unshadowed, 0.0, 0.0);
}
