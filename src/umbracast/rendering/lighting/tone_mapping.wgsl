// A neutral tone curve, with the shoulder of Khronos's PBR Neutral. Colours under the knee are left exactly as
// they are. Brighter ones are compressed towards 1 with their hue kept, and the very brightest fade to white.

const KNEE = 0.76;
const DESATURATION = 0.15;

fn tone_map(color: vec3f) -> vec3f {
    let peak = max(max(color.r, color.g), max(color.b, KNEE));
    let headroom = 1.0 - KNEE;
    let compressed = 1.0 - headroom * headroom / (peak - KNEE + headroom);
    return mix(vec3f(compressed), color * (compressed / peak), 1.0 / (DESATURATION * (peak - compressed) + 1.0));
}
