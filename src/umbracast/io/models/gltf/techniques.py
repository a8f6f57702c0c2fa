"""Turns materials that are described by a shader's inputs into glTF 2.0's metallic-roughness ones.

Those are the materials of glTF 1.0, KHR_techniques_webgl and KHR_materials_common. No shader is run: what
an input means is taken from its name.
"""

import re
from typing import Any

import numpy as np

from umbracast.core.color import to_linear
from umbracast.io.models.gltf.decoders import Json

# OpenGL's codes for the states that a technique enables.
_BLEND = 3042
_CULL_FACE = 2884
_BASE_COLOR_NAME = re.compile(r"diffuse|albedo|base_?colou?r|^(u_?)?(main_?)?colou?r$", re.IGNORECASE)
_EMISSIVE_NAME = re.compile(r"emissi", re.IGNORECASE)
#: The names of textures that hold something other than the surface's colour.
_OTHER_TEXTURE_NAME = re.compile(
    r"emissi|specular|normal|bump|ambient|occlusion|rough|metal|shininess|reflect|light|env|transparen",
    re.IGNORECASE,
)
#: glTF 1.0 draws a material that has no technique in this grey.
_DEFAULT_COLOR = 0.5, 0.5, 0.5


def from_version1(material: Json, techniques: Json, texture_indices: dict[str, int]) -> Json:
    """Converts a glTF 1.0 material. `texture_indices` gives the index for each texture's id."""

    def with_indices(values: Json) -> Json:
        textures = {name: value for name, value in values.items() if isinstance(value, str)}
        return values | {
            name: {"index": texture_indices[key]} for name, key in textures.items() if key in texture_indices
        }

    if common := material.get("extensions", {}).get("KHR_materials_common"):
        return _from_common(material, common, with_indices(common.get("values", {})))
    instance = material.get("instanceTechnique", material)  # Drafts of version 1.0 nest these two keys.
    technique = techniques.get(instance.get("technique"), {})
    values = _default_values(technique.get("parameters", {})) | instance.get("values", {})
    enabled = technique.get("states", {}).get("enable", ())
    converted = _from_values(with_indices(values or {"diffuse": _DEFAULT_COLOR}), _is_unlit(technique))
    return converted | {
        "name": material.get("name"),
        "alphaMode": "BLEND" if _BLEND in enabled else "OPAQUE",
        "doubleSided": _CULL_FACE not in enabled,
    }


def from_version2(material: Json, document: Json) -> Json:
    """Converts a glTF 2.0 material that has only a shader's inputs. Any other is returned as it is."""
    extensions = material.get("extensions", {})
    if common := extensions.get("KHR_materials_common"):
        converted = _from_common(material, common, common.get("values", {}))
    elif instance := extensions.get("KHR_techniques_webgl"):
        techniques = document.get("extensions", {}).get("KHR_techniques_webgl", {}).get("techniques", [])
        technique = dict(enumerate(techniques)).get(instance.get("technique"), {})
        values = _default_values(technique.get("uniforms", {})) | instance.get("values", {})
        converted = _from_values(values, _is_unlit(technique))
        if "KHR_blend" in extensions:
            converted["alphaMode"] = "BLEND"
    else:
        return material
    # Whatever the material says in glTF's own terms is the exporter's fallback, and needs no guessing.
    has_fallback = {"baseColorTexture", "baseColorFactor"} & material.get("pbrMetallicRoughness", {}).keys()
    if has_fallback:
        return material
    return material | converted | {"extensions": extensions | converted["extensions"]}


def _default_values(parameters: Json) -> Json:
    return {name: parameter["value"] for name, parameter in parameters.items() if "value" in parameter}


def _is_unlit(technique: Json) -> bool:
    """Whether a technique reads no normals, as those of photogrammetry do not."""
    inputs = [*technique.get("parameters", {}).values(), *technique.get("attributes", {}).values()]
    semantics = {each.get("semantic") for each in inputs if isinstance(each, dict)}
    return bool(semantics) and "NORMAL" not in semantics


def _from_common(material: Json, common: Json, values: Json) -> Json:
    """Converts KHR_materials_common, whose flags some exporters write among the values."""
    flags = values | common
    return _from_values(values, common.get("technique") == "CONSTANT") | {
        "name": material.get("name"),
        "alphaMode": "BLEND" if flags.get("transparent") else material.get("alphaMode", "OPAQUE"),
        "doubleSided": flags.get("doubleSided") or material.get("doubleSided"),
    }


def _from_values(values: Json, is_unlit: bool) -> Json:
    """The colours and textures of a material. A shader's colours are sRGB, and glTF 2.0's are linear."""
    textures = {name: value for name, value in values.items() if isinstance(value, dict) and "index" in value}
    colors = {name: value for name, value in values.items() if np.shape(value) in ((3,), (4,))}
    unnamed = next((value for name, value in textures.items() if not _OTHER_TEXTURE_NAME.search(name)), None)
    texture = _named(_BASE_COLOR_NAME, textures) or unnamed
    color = _named(_BASE_COLOR_NAME, colors)
    emissive_texture, emissive = _named(_EMISSIVE_NAME, textures), _named(_EMISSIVE_NAME, colors)
    if not texture and (emissive_texture or not color):
        # A shader with constant shading calls its one colour the emission.
        texture, color = emissive_texture, None if emissive_texture else emissive
        emissive_texture = emissive = None
    red, green, blue, alpha = [*(color or (1, 1, 1)), 1][:4]
    transparency: Any = values.get("transparency", values.get("u_transparency", 1))  # 1 means opaque.
    opacity = alpha * np.ravel(transparency)[0]
    converted: Json = {
        "pbrMetallicRoughness": {
            "baseColorFactor": [*to_linear((red, green, blue)), opacity],
            "baseColorTexture": texture,
            "metallicFactor": 0,
        },
        # With no texture to show its shape, an unlit surface would be a blank silhouette.
        "extensions": {"KHR_materials_unlit": {}} if is_unlit and texture else {},
    }
    if emissive_texture:
        converted |= {"emissiveTexture": emissive_texture, "emissiveFactor": (1, 1, 1)}
    elif emissive:
        converted["emissiveFactor"] = to_linear(emissive[:3])
    return converted


def _named(pattern: re.Pattern[str], values: Json) -> Any:
    return next((value for name, value in values.items() if pattern.search(name)), None)
