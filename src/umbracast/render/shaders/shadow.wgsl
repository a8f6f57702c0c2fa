// The share of a light that a point sees: hard, PCF or PCSS.

// The tangent of half a sun's angular diameter, or a lamp's radius. For PCF, the radius in texels.
var<private> light_size: f32;
var<private> search_count: f32;
var<private> filter_count: f32;

@group(0) @binding(1) var edges: texture_2d<u32>;
// Points on the unit disc: xy for the filter, and zw for the blocker search.
@group(0) @binding(2) var<uniform> disc: array<vec4f, MOST_SAMPLES>;

const HARD = 0;
const PCF = 1;
const PCSS = 2;

// A blend of four texels is itself about as soft as a disc of this radius, in texels.
const BLEND_RADIUS = 0.6;
// A disc wider than this many texels has gaps between its taps.
const GRAINY_RADIUS = 2.5;

fn edges_near(lookup: Lookup) -> vec4f {
    let tap = lookup.receiver.center;
    let at = tap.face + clamp(tap.texel, vec2f(0.5), vec2f(face_size - 0.5));
    return bitcast<vec4f>(textureLoad(edges, vec2i(at / EDGE_TILE), 0));
}

// Turns the pattern one of nine ways in each 3×3 block of pixels. Shading averages the block.
fn twist_at(pixel: vec2f) -> mat2x2f {
    let cell = floor(pixel) - 3.0 * floor(pixel / 3.0);
    let angle = (cell.x * 3.0 + cell.y * 4.0) * (6.2831853 / 9.0);
    let turn = vec2f(cos(angle), sin(angle));
    return mat2x2f(turn, vec2f(-turn.y, turn.x));
}

// Percentage-closer filtering: Reeves, Salesin and Cook, 1987. It stops after `probes` taps if those all agree.
fn filtered(lookup: Lookup, spread: mat2x2f, radius: f32, probes: f32) -> f32 {
    let lift = lift_for(lookup, radius);
    var sum = 0.0;
    var taken = 0.0;
    for (var index = 0; ; index++) {
        sum += passing(lookup, spread * disc[index].xy, lift);
        taken += 1.0;
        let settled = radius == 0.0 || (taken == probes && (sum == 0.0 || sum > taken - 1e-4));
        if settled || taken >= filter_count {
            break;
        }
    }
    return sum / taken;
}

// How far from the receiver a blocker can lie and still hide part of the light.
fn search_radius(lookup: Lookup) -> f32 {
    let center = lookup.receiver.center;
    let near = edges_near(lookup);
    let radii = select(vec4f(0.0), light_size * (near - center.own * center.nearness), near > vec4f(0.0));
    let tile = EDGE_TILE / max(lookup.receiver.texels_per_unit.x, lookup.receiver.texels_per_unit.y);
    // Each channel speaks for all that lies within its reach, and the one before it for what is nearer.
    let beyond_reach = select(vec4f(0.0), radii, radii > vec4f(0.0, 1.0, 4.0, 13.0) * tile);
    let widest = max(max(beyond_reach.x, beyond_reach.y), max(beyond_reach.z, beyond_reach.w));
    return min(widest, 0.4 * face_size * lookup.texel);
}

struct Blockers {
    // Their mean difference in nearness from the receiver; 0 if there are none.
    gap: f32,
    // Whether any light gets past them.
    open: bool,
}

fn blockers_of(lookup: Lookup, twist: mat2x2f, radius: f32) -> Blockers {
    let count = select(0, i32(search_count), radius > BLEND_RADIUS * lookup.texel);
    let lift = lift_for(lookup, radius);
    let own_nearness = lookup.receiver.center.own * lookup.receiver.center.nearness;
    var sum = 0.0;
    var found = 0.0;
    var open = false;
    for (var index = 0; index < count; index++) {
        let offset = twist * disc[index].zw * radius;
        let tap = tap_at(lookup.receiver, offset, lift);
        let quad = quad_at(tap);
        let gaps = quad.depths * tap.nearness - own_nearness;
        // Something beside the receiver counts only if it stands high enough to cover part of the light.
        let least = 0.7 * length(offset) - lookup.texel;
        let covers = select(vec4f(0.0), vec4f(1.0), quad.blocked & (gaps * light_size > vec4f(least)));
        sum += dot(covers, gaps);
        found += dot(covers, vec4f(1.0));
        open = open || !all(quad.blocked);
    }
    return Blockers(sum / max(found, 1.0), open);
}

struct Shadow {
    seen: f32,
    // Whether it needs averaging with its neighbours.
    grainy: bool,
}

fn seen_directly(point: Point, pixel: vec2f) -> f32 {
    return shadow(point, pixel).seen;
}

fn shadow(point: Point, pixel: vec2f) -> Shadow {
    let lookup = look_up(point);
    let wanted = point.present && lookup.facing;
    var result = Shadow(0.0, false);
    if FILTER == HARD {
        result.seen = f32(reaches(lookup));
    } else if FILTER == PCF {
        let radius = select(0.0, light_size, wanted);
        let across = radius / lookup.receiver.texels_per_unit;
        var spread = mat2x2f(across.x, 0.0, 0.0, across.y);
        if GRAINY {
            spread *= twist_at(pixel);
            result.grainy = true;
        }
        // Each tap reads four texels, so this many leave no gap for a thin caster.
        result.seen = filtered(lookup, spread, radius * lookup.texel, max(ceil(1.3 * radius * radius), 3.0));
    } else {
        // Percentage-closer soft shadows: Fernando, 2005.
        let twist = twist_at(pixel);
        let searched = select(0.0, search_radius(lookup), wanted);
        let blockers = blockers_of(lookup, twist, searched);
        let penumbra = light_size * blockers.gap;
        let blend = BLEND_RADIUS * lookup.texel;
        let radius = select(0.0, sqrt(max(penumbra * penumbra - blend * blend, 0.0)), blockers.open);
        result.seen = filtered(lookup, twist * radius, radius, 0.0);
        // At a penumbra's faint rim, the search finds a blocker for some pixels and not for others.
        let width = select(searched, penumbra, penumbra > 0.0);
        let pixels = width * metres_per_unit(lookup.receiver) / point.footprint;
        result.grainy = width > GRAINY_RADIUS * lookup.texel && pixels > 2.0;
    }
    result.seen = select(select(0.0, result.seen, wanted), 1.0, point.kind == UNSHADOWED);
    return result;
}
