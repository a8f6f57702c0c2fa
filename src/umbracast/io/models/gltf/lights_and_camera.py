"""Reads a glTF file's punctual lights and its first camera."""

import math
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.core.color import to_srgb
from umbracast.errors import InputError, warn
from umbracast.io.files import reporting_damage
from umbracast.io.models.gltf.decoders import Json
from umbracast.io.models.gltf.document import Document
from umbracast.io.models.gltf.reader import visible_nodes
from umbracast.scene.lights import DirectionalLight, Light, PointLight, PositionalLight, SpotLight
from umbracast.scene.optics.camera import DEFAULT_SIZE, Camera

_EXTENSION = "KHR_lights_punctual"
#: glTF's lamps are points. They are given this fraction of the model's diagonal as a radius, up to 10 cm.
_LAMP_RADIUS_FRACTION = 0.005
_MAX_LAMP_RADIUS = 0.1
#: Only so many of the brightest lights cast shadows, since each takes maps of its own.
_MAX_SHADOW_CASTERS = 8
#: Further lights than this are left out.
_MAX_LIGHTS = 256


def read_lights_and_camera(
    file: Path, world_from_file: Floats, bounds: Floats
) -> tuple[list[Light], Camera | None]:
    """Returns them in the world, where the model has these `bounds`. Damaged ones cost only a warning."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # In a GLB, the length of the JSON follows the header.
        end = 20 + int.from_bytes(data[12:16], "little") if data[:4] == b"glTF" else len(data)
        if not re.compile(f'"{_EXTENSION}"|"cameras"'.encode()).search(data, 0, end):
            return [], None
    try:
        with reporting_damage("light or the camera"), np.errstate(all="raise", under="ignore"):
            document = Document(file.read_bytes(), file)
            nodes: list[tuple[Json, Floats]] = [
                (document.item("nodes", index), world_from_file @ matrix)
                for index, matrix in visible_nodes(document).items()
            ]
            lights = _balance([*_lights(document, nodes, bounds)], bounds)
            return lights, next(_cameras(document, nodes, bounds), None)
    except InputError as error:
        warn(f"{file}: its lights and its camera are left out: {error}")
        return [], None


def _lights(document: Document, nodes: list[tuple[Json, Floats]], bounds: Floats) -> Iterator[Light]:
    radius = min(_LAMP_RADIUS_FRACTION * vecmath.diagonal(bounds), _MAX_LAMP_RADIUS)
    for node, matrix in nodes:
        if reference := node.get("extensions", {}).get(_EXTENSION):
            light = document.json["extensions"][_EXTENSION]["lights"][reference["light"]]
            position, forward = matrix[:3, 3], -vecmath.normalize(matrix[:3, 2])
            settings = {
                "color": to_srgb(light.get("color", (1, 1, 1))),
                "intensity": light.get("intensity", 1),
            }
            if light["type"] == "directional":
                yield DirectionalLight(forward, **settings)
            elif light["type"] == "spot":
                cone = 2 * math.degrees(light.get("spot", {}).get("outerConeAngle", math.pi / 4))
                yield SpotLight(position, position + forward, cone=min(cone, 180), radius=radius, **settings)
            else:
                yield PointLight(position, radius=radius, **settings)


def _balance(lights: list[Light], bounds: Floats) -> list[Light]:
    """Scales lux and candelas alike, so that the brightest light gives about 1 at the model's centre."""

    def illuminance(light: Light) -> float:
        if not isinstance(light, PositionalLight):
            return light.intensity
        distance = float(np.linalg.norm(light.position - bounds.mean(0)))
        return light.intensity / max(distance, vecmath.diagonal(bounds) / 4) ** 2

    lights = sorted((light for light in lights if light.intensity), key=illuminance, reverse=True)
    brightest = illuminance(lights[0]) if lights else 1
    for light in lights:
        light.intensity /= brightest
    for light in lights[_MAX_SHADOW_CASTERS:]:
        light.shadow = None
    return lights[:_MAX_LIGHTS]


def _cameras(document: Document, nodes: list[tuple[Json, Floats]], bounds: Floats) -> Iterator[Camera]:
    """Yields those that face the model. An exporter often writes a default one that does not."""
    for node, matrix in nodes:
        if "camera" not in node:
            continue
        definition = document.item("cameras", node["camera"])
        lens = definition[definition["type"]]
        position, right, forward = matrix[:3, 3], matrix[:3, 0], -vecmath.normalize(matrix[:3, 2])
        depths = (vecmath.box_corners(bounds) - position) @ forward
        level_right, level_down, _ = vecmath.view_axes(forward)
        camera = Camera(
            position,
            position + forward * max(depths.mean(), depths.max() / 2, 1e-3),
            roll=round(math.degrees(math.atan2(right @ level_down, right @ level_right)), 4),
        )
        if definition["type"] == "orthographic":
            camera.ortho_height = 2 * abs(lens["ymag"]) * np.linalg.norm(matrix[:3, 1])
            aspect = abs(lens["xmag"] / lens["ymag"])
        else:
            camera.vfov, aspect = math.degrees(lens["yfov"]), lens.get("aspectRatio")
        if aspect:
            longer = max(DEFAULT_SIZE)
            camera.size = round(longer * min(aspect, 1)), round(longer / max(aspect, 1))
        if _shows_any_of(camera, bounds):
            yield camera


def _shows_any_of(camera: Camera, bounds: Floats) -> bool:
    lattice = bounds[0] + np.ptp(bounds, axis=0) * np.mgrid[:9, :9, :9].reshape(3, -1).T / 8
    with np.errstate(all="ignore"):
        pixels = camera.project(lattice)
        return bool(((pixels >= 0) & (pixels < camera.size)).all(1).any())
