"""What the scene file's reader and writer agree on. A key is the name of a setting in Python."""

from umbracast.scene.lights import DirectionalLight, Light, PointLight, SpotLight

VERSION = 1
LIGHTS: dict[str, type[Light]] = {"directional": DirectionalLight, "spot": SpotLight, "point": PointLight}
