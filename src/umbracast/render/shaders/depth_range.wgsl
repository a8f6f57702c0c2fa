// The nearest and furthest depth that is drawn in each tile of a picture, as float bits.

// Pixels along a tile's side: an even number.
var<private> tile: f32;
@group(0) @binding(1) var depth: DepthTexture;
@group(0) @binding(2) var nearest: NearestSampler;

fn main(pixel: vec2f) -> vec2u {
    let texel = 1.0 / vec2f(textureDimensions(depth));
    let corner = floor(pixel) * tile + 1.0;
    var near = vec4f(0.0);
    var far = vec4f(1.0);
    for (var y = 0.0; y < tile; y += 2.0) {
        for (var x = 0.0; x < tile; x += 2.0) {
            let four = textureGather(0, depth, nearest, (corner + vec2f(x, y)) * texel);
            near = max(near, four);
            far = min(far, select(vec4f(1.0), four, four > vec4f(0.0)));
        }
    }
    return bitcast<vec2u>(vec2f(max(max(near.x, near.y), max(near.z, near.w)), min(min(far.x, far.y), min(far.z, far.w))));
}
