"""Reads CityGML."""

from pathlib import Path

from umbracast.errors import InputError
from umbracast.scene.meshes.model import Model


def is_citygml(file: Path) -> bool:
    """Whether a .gml or .xml file is a city model, rather than a layer of plain features."""
    return False


def read_citygml(file: Path) -> Model:
    raise InputError("CityGML is not read")
