// Whether the map holds anything between a receiver and its source.
//
// There is no bias. Each texel is compared with the receiver's own plane at that texel's centre, so
// a flat surface cannot shadow itself at any slope.

// The rounding error of a position, in metres. It follows from the scene's extent.
var<private> rounding: f32;

// A surface may curve or fold up from the receiver's plane by this much for each unit across the map
// without counting as a blocker.
const CREASE = 0.35;

struct Lookup {
    receiver: Receiver,
    // Whether the surface faces the source.
    facing: bool,
    // A texel's width, in the map's units.
    texel: f32,
}

fn look_up(point: Point) -> Lookup {
    let toward = toward_source(point.position);
    var position = point.position;
    var normal = point.facet;
    if SMOOTH {
        // Near the terminator, facets would shadow the curved surface that they stand for. Use that instead.
        position += point.normal * (point.bulge * (1.0 - smoothstep(0.25, 0.6, dot(point.normal, toward))));
        normal = select(point.normal, point.facet, dot(point.facet, toward) > 0.1);
    }
    // Vertices snap to a 256th of a pixel, which moves the surface that the camera finds.
    let slack = rounding + point.footprint / 32.0;
    let receiver = receiver_at(position, normal, slack, point.distance);
    return Lookup(receiver, dot(normal, toward) > 0.0, 1.0 / min(receiver.texels_per_unit.x, receiver.texels_per_unit.y));
}

// The four texels around a tap.
struct Quad {
    depths: vec4f,
    blocked: vec4<bool>,
    weights: vec4f,
}

fn quad_at(tap: Tap) -> Quad {
    let corner = clamp(floor(tap.texel + 0.5), vec2f(1.0), vec2f(face_size - 1.0));
    let depths = textureGather(0, atlas, nearest, (tap.face + corner) * atlas_texel);
    let shift = corner - tap.texel;
    let across = vec4f(-0.5, 0.5, 0.5, -0.5);
    let down = vec4f(0.5, 0.5, -0.5, -0.5);
    let planes = tap.plane + dot(tap.slope, shift) + tap.slope.x * across + tap.slope.y * down;
    let share = saturate(0.5 - shift);
    let weights = vec4f(1.0 - share.x, share.x, share.x, 1.0 - share.x) * vec4f(share.y, share.y, 1.0 - share.y, 1.0 - share.y);
    return Quad(depths, depths > max(planes, vec4f(max(tap.own, 0.0))), weights);
}

// The share of light that passes at `offset` from the receiver, blended over four texels.
fn passing(lookup: Lookup, offset: vec2f, lift: f32) -> f32 {
    let quad = quad_at(tap_at(lookup.receiver, offset, lift));
    return dot(select(quad.weights, vec4f(0.0), quad.blocked), vec4f(1.0));
}

fn lift_for(lookup: Lookup, radius: f32) -> f32 {
    return CREASE * (lookup.texel + min(radius, 3.0 * lookup.texel)) + 0.02 * radius;
}

// Cutting the blend at a half gives a smoother outline than the nearest texel would.
fn reaches(lookup: Lookup) -> bool {
    return lookup.facing && passing(lookup, vec2f(0.0), lift_for(lookup, 0.0)) > 0.5;
}
