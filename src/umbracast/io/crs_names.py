"""Finds the CRS that a file names, however it spells it, and tests positions against that CRS's area."""

import re

from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo import geodesy

#: An authority and a code, as in EPSG 4326, urn:ogc:def:crs:EPSG:6.6:4326, …/EPSG/0/4326 or …/epsg.xml#4326.
_NUMBERED = r"(EPSG|ESRI)(?:\.XML#|\.IO/|[:/][\d.]*[:/]|\W*)\s*(\d{4,6}(?:\+\d+)?)(?!\d)"
_CODE = re.compile(rf"{_NUMBERED}|(IGNF)[:/](?:[\d.]*[:/])?(\w+)")


def find_codes(name: str) -> list[str]:
    """Returns each code in a name, a URN or a URL, spelt as in "EPSG:4326". No URL is opened."""
    return [":".join(filter(None, groups)) for groups in _CODE.findall(name.upper())]


def is_in_area_of_use(point: Floats, crs: str, margin: float) -> bool:
    """Whether a point, with x first, lies within `margin` degrees of where the CRS is used."""
    if not (horizontal := geodesy.as_crs(crs)):
        return False
    try:
        longitude, latitude = geodesy.reproject(point[:2], horizontal, geodesy.LONLAT)
    except InputError:
        return False
    area = geodesy.parse_crs(crs).to_2d().area_of_use or geodesy.parse_crs(horizontal).area_of_use
    west, south, east, north = area.bounds if area else (-180, -90, 180, 90)
    width = (east - west) % 360 or 360
    is_within_longitudes = (longitude - west + margin) % 360 <= width + 2 * margin
    return bool(is_within_longitudes and max(south - margin, -90) <= latitude <= min(north + margin, 90))
