// The shadow-map depth test, which lights, projectors and viewshed overlays all share.
//
// It uses receiver-plane depth bias (Isidoro, 2006), so there is no constant bias to tune. Each texel is
// compared with the depth of the receiver's own plane at that texel's centre, and a flat surface
// therefore cannot shadow itself at any slope.

#import gbuffer::gbuffer::{Surface}
#import shadows::maps::atlas::{Tap, atlas, atlas_texel_size, face_size, nearest_sampler}
#import shadows::maps::lookup::{Receiver, direction_to_source, project_receiver, tap_at}

#define SMOOTH_NORMALS: bool
// Turns the bias off, to show the shadow acne that it prevents.
#define SHOW_ACNE: bool

// The rounding error of a position, in metres. It follows from the scene's extent.
#uniform position_error: f32

// A surface may curve or fold up from the receiver's plane at this slope without counting as a blocker.
const MAX_CREASE_SLOPE = 0.35;
// A surface faces the source only if the cosine exceeds the rounding error of its stored normal.
const MIN_FACING_COSINE = 3e-4;

// What all the taps for one surface point have in common.
struct ShadowQuery {
    receiver: Receiver,
    faces_source: bool,
    // A texel's width, in map units.
    texel_size: f32,
    // MAX_CREASE_SLOPE, reduced under grazing light, where a raised plane would pass over real blockers.
    crease_slope: f32,
}

fn shadow_query(surface: Surface) -> ShadowQuery {
    let to_source = direction_to_source(surface.position);
    var position = surface.position;
    var normal = surface.geometric_normal;
    if SMOOTH_NORMALS {
        // Near the shadow terminator, flat triangles would shadow the convex surface that they approximate,
        // so the test is made on that surface instead.
        let weight = 1.0 - smoothstep(0.25, 0.6, dot(surface.shading_normal, to_source));
        position += surface.shading_normal * (surface.terminator_offset * weight);
        let keeps_triangle = dot(surface.geometric_normal, to_source) > 0.1 || surface.terminator_offset == 0.0;
        normal = select(surface.shading_normal, surface.geometric_normal, keeps_triangle);
    }
    // The rasteriser snaps vertices to a 256th of a pixel, which moves the surface that the camera finds.
    let tolerance = position_error + surface.footprint / 32.0;
    let receiver = project_receiver(position, normal, tolerance, surface.view_depth);
    let cosine = dot(normal, to_source);
    let texel_size = 1.0 / min(receiver.texels_per_unit.x, receiver.texels_per_unit.y);
    return ShadowQuery(receiver, cosine > MIN_FACING_COSINE, texel_size, MAX_CREASE_SLOPE * clamp(5.0 * cosine, 0.1, 1.0));
}

// The 2×2 texels around a tap, in the order of `textureGather`.
struct TexelQuad {
    depths: vec4f,
    // Whether each texel lies between the receiver and the source.
    blocked: vec4<bool>,
    // Bilinear weights, which are not normalised.
    weights: vec4f,
}

fn gather_and_compare(tap: Tap) -> TexelQuad {
    let corner = clamp(floor(tap.texel + 0.5), vec2f(1.0), vec2f(face_size - 1.0));
    let depths = textureGather(0, atlas, nearest_sampler, (tap.face + corner) * atlas_texel_size);
    let shift = corner - tap.texel;
    let across = vec4f(-0.5, 0.5, 0.5, -0.5);
    let down = vec4f(0.5, 0.5, -0.5, -0.5);
    let plane_depths = tap.plane_depth + dot(tap.plane_slope, shift) + tap.plane_slope.x * across + tap.plane_slope.y * down;
    let t = saturate(0.5 - shift);
    let weights = vec4f(1.0 - t.x, t.x, t.x, 1.0 - t.x) * vec4f(t.y, t.y, 1.0 - t.y, 1.0 - t.y);
    let receiver_depth = vec4f(max(tap.receiver_depth, 0.0));
    // A texel that is well under the plane, yet nearer than the receiver, may be the same surface curving
    // away or a blocker that a grazing plane has overshot. It gets almost no weight, so the others decide.
    let ambiguous = (depths > receiver_depth) & (depths < (receiver_depth + plane_depths) * 0.5);
    let blocked = depths > select(max(plane_depths, receiver_depth), receiver_depth, SHOW_ACNE);
    return TexelQuad(depths, blocked, select(weights + 1e-3, vec4f(1e-6), ambiguous & vec4<bool>(!SHOW_ACNE)));
}

// The weighted fraction of a quad's texels that are not `blocked`.
fn lit_fraction(quad: TexelQuad, blocked: vec4<bool>) -> f32 {
    return dot(select(quad.weights, vec4f(0.0), blocked), vec4f(1.0)) / dot(quad.weights, vec4f(1.0));
}

// How far to raise the receiver's plane along its normal, for taps within `radius`. Both are in map units.
fn plane_offset_for(query: ShadowQuery, radius: f32) -> f32 {
    let offset = query.crease_slope * (query.texel_size + min(radius, 3.0 * query.texel_size)) + 0.02 * radius;
    return select(offset, 0.0, SHOW_ACNE);
}

// The depth test of the four texels around the receiver, interpolated.
fn bilinear_visibility(query: ShadowQuery) -> f32 {
    let quad = gather_and_compare(tap_at(query.receiver, vec2f(0.0), plane_offset_for(query, 0.0)));
    return lit_fraction(quad, quad.blocked);
}

// The hard test. Thresholding the bilinear result gives a smoother outline than the nearest texel would.
fn is_unoccluded(query: ShadowQuery) -> bool {
    let visibility = bilinear_visibility(query);
    return query.faces_source && visibility > 0.5;
}
