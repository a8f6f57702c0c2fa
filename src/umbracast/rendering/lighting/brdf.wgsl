// How surfaces reflect light. Each function returns the BRDF times π, so that a white diffuse surface has 1.
//
// A Blinn-Phong `material` holds the highlight's strength, metallic, gloss and 0. A metallic-roughness one holds
// its baked occlusion, metallic, roughness and 1.

#import gpu::math::{safe_normalize}

// The Blinn-Phong exponent at a gloss of 1.
#define MAX_SHININESS: int
// Whether there is a sky for metals to reflect.
#define SKY: bool

// The reflectance of a dielectric that is seen head-on.
const DIELECTRIC_F0 = 0.04;
// A smoother surface would make a highlight smaller than a pixel.
const MIN_ROUGHNESS = 0.09;
// The fraction of the light that the GGX lobe loses at a roughness of 1.
const MAX_LOST_ENERGY = 0.6;
// A surface with less alpha than this is fading out, and so do its reflections.
const MIN_GLASS_ALPHA = 0.2;
// With no sky, a true metal would be nearly black. It then keeps its diffuse colour, and reflects this much.
const METAL_WITHOUT_SKY = 0.3;

fn is_metallic_roughness(material: vec4f) -> bool {
    return material.w > 0.5;
}

fn blinn_phong(albedo: vec3f, material: vec4f, normal: vec3f, to_eye: vec3f, to_light: vec3f) -> vec3f {
    let n_dot_h = max(dot(normal, safe_normalize(to_eye + to_light)), 1e-6);
    let highlight = material.x * pow(n_dot_h, exp2(material.z * log2(f32(MAX_SHININESS))));
    return albedo + highlight * mix(vec3f(1.0), albedo, material.y);
}

fn diffuse_color(albedo: vec3f, material: vec4f) -> vec3f {
    return albedo * select(1.0, 1.0 - material.y, SKY);
}

fn specular_color(albedo: vec3f, material: vec4f) -> vec3f {
    return mix(vec3f(DIELECTRIC_F0), albedo, material.y * select(METAL_WITHOUT_SKY, 1.0, SKY));
}

// Glass reflects as much as an opaque surface does, so its reflections are scaled up by what its alpha will take.
fn reflection_gain(alpha: f32) -> f32 {
    return 1.0 / max(alpha, MIN_GLASS_ALPHA);
}

// glTF's model: the GGX distribution, height-correlated Smith masking and Schlick's Fresnel term.
fn metallic_roughness(albedo: vec4f, material: vec4f, normal: vec3f, to_eye: vec3f, to_light: vec3f) -> vec3f {
    let half_vector = safe_normalize(to_eye + to_light);
    let n_dot_h = saturate(dot(normal, half_vector));
    let n_dot_v = max(dot(normal, to_eye), 1e-3);
    let n_dot_l = max(dot(normal, to_light), 1e-3);
    let roughness = max(material.z, MIN_ROUGHNESS);
    let alpha = roughness * roughness;
    let d = alpha / (n_dot_h * n_dot_h * (alpha * alpha - 1.0) + 1.0);
    // Hammon's approximation (2017), which needs no square roots.
    let masking = 0.5 / mix(2.0 * n_dot_l * n_dot_v, n_dot_l + n_dot_v, alpha);
    let grazing = 1.0 - saturate(dot(to_eye, half_vector));
    let fresnel = mix(specular_color(albedo.rgb, material), vec3f(1.0), grazing * grazing * grazing * grazing * grazing);
    // One bounce off a rough surface loses light, which further bounces would return about evenly.
    let multiple_scattering = specular_color(albedo.rgb, material) * (MAX_LOST_ENERGY * alpha);
    let diffuse = diffuse_color(albedo.rgb, material) * (1.0 - DIELECTRIC_F0);
    return diffuse + multiple_scattering + fresnel * (d * d * masking * reflection_gain(albedo.a));
}

// The fraction of an even surrounding light that the GGX lobe reflects. It is Schlick's term, whose rise
// towards grazing angles a rough surface loses.
fn environment_reflectance(albedo: vec3f, material: vec4f, n_dot_v: f32) -> vec3f {
    let f0 = specular_color(albedo, material);
    let grazing = 1.0 - saturate(n_dot_v);
    let smoothness = 1.0 - material.z;
    return mix(f0, max(vec3f(smoothness * smoothness), f0), grazing * grazing * grazing * grazing * grazing);
}
