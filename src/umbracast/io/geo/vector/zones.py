"""Reads zones from the polygons in a vector file."""

import functools
import re

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about
from umbracast.geo.zone import Zone
from umbracast.io.files import PathLike, reading
from umbracast.io.geo.vector.features import read_features
from umbracast.io.tables.numerals import split_unit
from umbracast.io.tables.table import Table
from umbracast.io.tables.titles import Column, TitleMatcher, split_words
from umbracast.scene.scene import Scene

_ZONE_FIELDS = {
    "name": Column(titles=["label", "title", "zone"]),
    "id": Column(),
    "density": Column(
        titles=[
            *("required_density", "required", "min_density", "pixel_density", "dori", "dori_level"),
            *(
                "ppm",
                "required_ppm",
                "density_ppm",
                "px_m",
                "px_per_m",
                "density_px_m",
                "required_density_px_m",
            ),
            *("pixels_per_metre", "pixels_per_meter"),
            *("required_d", "min_densit", "pixel_dens"),  # A Shapefile cuts names to ten characters.
        ]
    ),
    "share": Column("fraction", ["required_share", "min_share", "required_s"]),
}
#: The words that mark an unknown field as one that was meant to give the density.
_DENSITY_WORDS = frozenset(["px", "pixel", "pixels", "ppm", "ppf", "dori"])


def load_zones(path: PathLike, scene: Scene, *, layer: str | None = None) -> list[Zone]:
    """Read zones from the polygons in a vector file.

    Parameters
    ----------
    path : str or path-like
        A GeoJSON, GeoPackage, Shapefile, KML or other vector file. These fields are read where the
        features have them:

        - ``name``, or else ``id``.
        - ``density``, the pixels a metre that the zone needs, or the name of a level.
        - ``share``, the fraction of the zone that needs that density; by default all of it. A value
          above 1, or one that ends in ``%``, is a percentage.
    scene : Scene
        The scene whose CRS the zones are converted to. GeoJSON counts as longitudes and latitudes, unless
        the scene has no CRS or only its own coordinates put the zones near it.
    layer : str, optional
        The layer to read, for a file that has several of polygons, or the folder of a KML file.

    Returns
    -------
    list of Zone
        One for each feature, in the file's order.

    Raises
    ------
    InputError
        If a feature has no geometry, or has any part that is not a polygon. The message names the feature.
    """
    import shapely

    from umbracast.io.geo.vector import shapes

    with reading(path) as file:
        features = read_features(file, layer, only="polygon")
        crs = features.infer_crs(scene)
        polygons, feature_indices = shapes.valid_polygons_in(shapes.contiguous(features.geometries, crs))
        to_scene = functools.partial(scene.positions, crs=crs)
        polygons = shapely.transform(polygons, to_scene)
        table = Table.from_fields(features.fields, len(features.geometries), _ZONE_FIELDS)
        _check_unknown_fields(table)
        names = table.row_names("Zone")
        densities = table.texts("density")
        fractions = _required_fractions(table)
        zones = []
        for index, location in enumerate(table.locations):
            with about(location):
                shape = shapely.union_all(polygons[feature_indices == index])
                density = parse_density(densities[index])
                zones.append(Zone(shape, names[index], density=density, share=fractions[index]))
        return zones


def _check_unknown_fields(table: Table) -> None:
    """Refuses a field that seems to give the density, which a default would otherwise stand in for."""
    if "density" in table:
        return
    misspellings = TitleMatcher({"density": Column()})
    for title, cells in table.unknown_columns():
        words = split_words(title)
        if (_DENSITY_WORDS.intersection(words) or misspellings.closest("".join(words[:1]))) and any(cells):
            raise InputError(
                f"the field '{title}' is not known; name it 'density' and give pixels a metre, "
                "or start its name with 'note' to leave it out"
            )


def _required_fractions(table: Table) -> Floats:
    """Reads the `share` field as fractions, with 1 where it is empty."""
    values = table.numbers("share")
    is_bare = [not (table.unit_of("share") or split_unit(text)[1]) for text in table.texts("share")]
    return np.nan_to_num(np.where(is_bare & (values > 1), values / 100, values), nan=1)


def parse_density(text: str) -> float | str | None:
    """Parses pixels a metre, as in "125" or "62,5 px/m". Other text is a level's name, and none is None."""
    text = text.strip()
    if match := re.fullmatch(r"(\d+(?:[.,]\d*)?)\s*(?:px/m|ppm)?", text, re.IGNORECASE):
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
            raise InputError(f"the density '{text}' may be thousands; write it with a point or no comma")
        return float(match[1].replace(",", "."))
    return text or None
