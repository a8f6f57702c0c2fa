"""The demo scenes that show materials and shadows."""

import numpy as np

from umbracast.scene.lights import DirectionalLight, PointLight
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.primitives import box, plane, sphere
from umbracast.scene.optics.camera import Camera
from umbracast.scene.orbit import Orbit
from umbracast.scene.scene import Scene
from umbracast.scene.sky import SkyLight


def ball() -> Scene:
    """A ball over a plane, and a lamp that circles it."""
    return Scene(
        [
            plane(2000, material=Material("#d9dde3", specular=0), name="floor"),
            sphere(
                0.7,
                translation=(0, 0, 1.05),
                material=Material("#e4572e", specular=0.5, shininess=70),
                name="ball",
            ),
            PointLight(
                (-2.0, 0.6, 3.5),
                radius=0.22,
                intensity=15,
                color="#fff3df",
                marker=True,
                pcf_radius=3,
                orbit=Orbit(4),
            ),
            Camera((0, -9, 5), (0, 0, 1.25), hfov=40),
        ],
        ambient=0.06,
        background="#14161c",
    )


def still_life() -> Scene:
    """Objects on a table under a sky and a wide, low light, whose shadows soften with distance."""

    def glossy(color: str) -> Material:
        return Material(color, roughness=0.2)

    wood = Material("#b9834f", roughness=0.6)
    brass = Material("#ffd47a", metallic=1, roughness=0.25)
    chrome = Material(0.95, metallic=1, roughness=0.03)
    glass = Material("#7fc8b8", roughness=0.05, opacity=0.35)
    slats = np.stack([np.arange(6) * 0.19, np.zeros(6), np.zeros(6)], 1)
    return Scene(
        [
            plane(40, material=Material("#f1ebe0", specular=0), name="table"),
            box(
                (0.07, 0.07, 1.5),
                instances=slats,
                translation=(-1.45, 0.25, 0.75),
                rotation=(0, 0, 52),
                material=wood,
                name="slats",
            ),
            box(
                0.62,
                translation=(0.25, 1.15, 0.31),
                rotation=(0, 0, 28),
                material=glossy("#2a7f8e"),
                name="block",
            ),
            sphere(0.27, translation=(0.25, 1.15, 0.89), material=brass, name="brass ball"),
            sphere(0.38, translation=(-0.72, -0.72, 0.38), material=glossy("#d9482b"), name="ball"),
            box(
                (0.09, 0.09, 0.9),
                translation=(-0.05, -1.5, 0.45),
                rotation=(0, 0, 20),
                material=glossy("#30394a"),
                name="post",
            ),
            sphere(0.3, translation=(1.25, -0.45, 0.3), material=chrome, name="chrome ball"),
            box(
                (0.9, 0.02, 0.7),
                translation=(1.6, 0.85, 0.35),
                rotation=(0, 0, -50),
                material=glass,
                name="pane",
            ),
            DirectionalLight.from_angles(
                268, 33, intensity=1.1, color="#fff1dc", angular_diameter=6, pcf_radius=5
            ),
            SkyLight("studio", intensity=0.4, color="#eef3ff", heading=-10),
            Camera((1.3, -7.8, 3.7), (0.45, 0.1, 0.42), hfov=33),
        ],
        ambient=0.08,
        tone_mapping=True,
        background="#f1ebe0",
    )
