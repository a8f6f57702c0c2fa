"""Loads several models together, and decides which of them `at` is meant for."""

from pathlib import Path
from typing import Any

import numpy as np

from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.axes.map_placement import MAX_REACH
from umbracast.io.axes.plain_model import bounds_of
from umbracast.io.files import reading
from umbracast.io.models.formats import detect_format, load_model
from umbracast.io.models.map_origin import has_map_origin
from umbracast.scene.meshes.model import Model


def load_models(options: dict[Path, dict[str, Any]]) -> list[Model]:
    """Loads each file with its options.

    `at` and `heading` go to the models that have no place. Only if there is none do they move the others.
    """
    at = next((each["at"] for each in options.values() if "at" in each), None)
    movable = [] if at is None else [file for file in options if _has_movable_place(file)]
    models = {file: load_model(file, **options[file]) for file in options if file not in movable}
    is_used = bool(movable) and any(_is_at(model, at) for model in models.values())
    if is_used or len(movable) > 1:
        placed = {file: model for file in movable if (model := _load_in_own_place(file, options[file]))}
        if is_used or len(placed) < len(movable):
            models |= placed
    return [models.get(file) or load_model(file, **options[file]) for file in options]


def _has_movable_place(file: Path) -> bool:
    """Whether a file may give a place that `at` would replace, as BIM, CAD and photogrammetry do."""
    with reading(file):
        file_format = detect_format(file)
        return bool(file_format and "at" in file_format.options) or has_map_origin(file)


def _is_at(model: Model, at: Any) -> bool:
    return model.crs == geodesy.as_crs(geodesy.local_crs(*at[:2]))


def _load_in_own_place(file: Path, options: dict[str, Any]) -> Model | None:
    """Returns None if the file has no place that can be used."""
    options = {name: value for name, value in options.items() if name not in ("at", "heading")}
    try:
        model = load_model(file, **options)
    except InputError:  # If its place is not what is wrong, loading it with `at` raises this again.
        return None
    # A model that is drawn about its origin gets no place from `crs` alone.
    is_far_off = np.abs(bounds_of(list(model.meshes))[:, :2]).max() > MAX_REACH
    return model if model.crs and (model.datum or is_far_off or "crs" not in options) else None
