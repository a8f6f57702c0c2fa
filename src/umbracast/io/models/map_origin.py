"""Finds where photogrammetry software says that the origin of an OBJ, PLY or STL file lies on the map.

These programs subtract a point from every vertex, so that viewers keep their precision. They record the
point and its CRS in a small file of their own, or in the comments of a PLY.
"""

import html
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umbracast.core import validate
from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about
from umbracast.geo import geodesy
from umbracast.io.axes.plain_model import Basis, PlainModel
from umbracast.io.files import reading
from umbracast.scene.meshes.model import Model

_SUFFIXES = (".obj", ".ply", ".stl")
#: How much of a file is looked at. ODM's `coords.txt` goes on to list every photo.
_HEAD_BYTES = 1 << 16
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
#: ContextCapture's name for east, north and up at a latitude and a longitude.
_ENU = re.compile(rf"ENU:\s*({_NUMBER})\s*,\s*({_NUMBER})", re.IGNORECASE)
_ODM_UTM = re.compile(r"WGS84 UTM (\d\d?) ?([NS])", re.IGNORECASE)
_PLY_OFFSET = re.compile(
    rf"^comment (?:IGN )?offset(?: Pos)?[:=]?((?:[ \t,]+{_NUMBER}){{3}})\s*$", re.IGNORECASE | re.MULTILINE
)
_PLY_AXIS_OFFSET = re.compile(
    rf"^comment offset_?([xyz])[ \t:=]+({_NUMBER})\s*$", re.IGNORECASE | re.MULTILINE
)
_PLY_CRS = re.compile(
    r'^comment (?:(?:crs[ :]+)?epsg[ :]+([1-9]\d{3,4})\b|crs ((?:\+proj=|[A-Z_]+\[").*))',
    re.IGNORECASE | re.MULTILINE,
)


class MapOrigin(NamedTuple):
    """What a file says about the place of a model's origin."""

    #: The file that says it.
    source: Path
    #: What to add to the model's coordinates, shape (3,).
    offset: Floats
    #: The CRS as it was written, or an empty string.
    crs: str

    def place(self, model: Model, *, infers_up: bool) -> None:
        """Moves a model that was loaded with z up, and not scaled, to the map, and notes that it did."""
        with about(self.source.name):
            crs, offset, is_tangent_plane = self._interpret()
        first_vertex = model.meshes[0].vertices[0]
        if np.linalg.norm((first_vertex - offset)[:2]) < np.linalg.norm(offset[:2]) / 100:
            offset = np.zeros(3)  # The exporter has added it already.
        height_unit = geodesy.height_unit(crs) if crs else 1
        for mesh in model.meshes:
            vertices = (mesh.vertices + offset) * (1, 1, height_unit)
            if is_tangent_plane:  # The Earth falls away under it.
                vertices[:, 2] += geodesy.curvature_drop(1) * np.vecdot(vertices[:, :2], vertices[:, :2])
            mesh.vertices = vertices
            if mesh.normals is not None and height_unit != 1:
                mesh.normals = mesh.normals / (1, 1, height_unit)
        model.crs = crs
        if infers_up and isinstance(model, PlainModel):
            model.axes = model.axes._replace(up_basis=Basis("inferred", "inferred, since it is on a map"))
        where = f" in {geodesy.crs_name(model.crs)}" if model.crs else ""
        point = ", ".join(f"{number:.12g}" for number in offset)
        model.note = (
            f"its origin is at ({point}){where}, as {self.source.name} says; no vertical datum is applied"
        )

    def _interpret(self) -> tuple[str | None, Floats, bool]:
        """The CRS, the offset in it, and whether x and y lie in a plane that touches the Earth."""
        if enu := _ENU.fullmatch(self.crs):
            return geodesy.local_crs(float(enu[2]), float(enu[1])), self.offset, True
        if not self.crs or self.crs.lower().startswith("local") or not (crs := geodesy.as_crs(self.crs)):
            return None, self.offset, False
        if geodesy.is_geographic(crs) and self.offset[:2].any():  # The model is in metres from this place.
            longitude, latitude, _ = geodesy.reproject(self.offset, crs, geodesy.LONLAT)
            return geodesy.local_crs(longitude, latitude), self.offset * (0, 0, 1), True
        return self.crs, self.offset, False


def find_map_origin(model: Path) -> MapOrigin | None:
    """What the model's own header, or a file where its exporter puts one, says about its origin."""
    if model.suffix.lower() not in _SUFFIXES:
        return None
    model = model.resolve()
    return _from_ply(model) or _from_metadata(model) or _from_odm(model) or _from_pix4d(model)


def has_map_origin(model: Path) -> bool:
    """Whether anything says where the model's origin is, even if it cannot be read."""
    try:
        return find_map_origin(model) is not None
    except InputError:
        return True


def _from_ply(model: Path) -> MapOrigin | None:
    """`comment offsetx` with `comment epsg`, IGN's `comment IGN offset Pos`, and MDAL's `comment crs`."""
    if model.suffix.lower() != ".ply":
        return None
    header = _read_head(model).partition("end_header")[0]
    by_axis = {axis.lower(): number for axis, number in _PLY_AXIS_OFFSET.findall(header)}
    whole = _PLY_OFFSET.search(header)
    offset = _parse_point(model, whole[1] if whole else " ".join(by_axis.get(axis, "0") for axis in "xyz"))
    if crs := _PLY_CRS.search(header):
        return MapOrigin(model, offset, f"EPSG:{crs[1]}" if crs[1] else crs[2].strip())
    return MapOrigin(model, offset, "") if offset.any() else None


def _from_metadata(model: Path) -> MapOrigin | None:
    """The `metadata.xml` of ContextCapture, DJI Terra and Metashape.

    It lies beside the model, or above a folder that is named after the tile, or above `Data` above that.
    """
    folders = [model.parent]
    if model.parent.name and model.stem.startswith(model.parent.name):
        folders += model.parents[1 : 3 if model.parent.parent.name.lower() == "data" else 2]
    file = _first_file(folder / "metadata.xml" for folder in folders)
    if not file or "<ModelMetadata" not in (text := _read_head(file)):
        return None

    def element(tag: str) -> str:
        # Two values are all that is needed, and so no XML parser gets to see the file's entities.
        content = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
        return html.unescape(re.sub(r"</?WKT>|<!\[CDATA\[|\]\]>", "", content)).strip()

    if "</ModelMetadata>" not in text:
        raise InputError(f"{file.name}, which places it on the map, is cut short")
    origin = MapOrigin(file, _parse_point(file, element("SRSOrigin") or "0,0,0"), element("SRS"))
    return origin if origin.offset.any() or origin.crs else None


def _from_odm(model: Path) -> MapOrigin | None:
    """OpenDroneMap writes a CRS on one line, and the easting and northing of the origin on the next."""
    if not re.match(r"odm_textured_model.*_geo$", model.stem):
        return None
    folders = model.parent, model.parent.parent / "odm_georeferencing"
    names = "odm_georeferencing_model_geo.txt", "coords.txt"
    if not (file := _first_file(folder / name for folder in folders for name in names)):
        return None
    crs, point, *_ = (*_read_head(file).splitlines(), "", "")
    if utm := _ODM_UTM.match(crs):
        crs = f"EPSG:{(32600 if utm[2].upper() == 'N' else 32700) + int(utm[1])}"
    return MapOrigin(file, _parse_point(file, point), crs.strip())


def _from_pix4d(model: Path) -> MapOrigin | None:
    """Pix4D writes `project_offset.xyz` and `project_wkt.prj`, beside the mesh or among its parameters."""
    if not (project := re.fullmatch(r"(.+?)(?:_simplified_3d_mesh|[-_]mesh)", model.stem)):
        return None
    folders = model.parent, model.parent.parent.parent / "1_initial" / "params"
    if not (file := _first_file(folder / f"{project[1]}_offset.xyz" for folder in folders)):
        return None
    wkt = _first_file([file.with_name(f"{project[1]}_wkt.prj")])
    return MapOrigin(file, _parse_point(file, _read_head(file)), _read_head(wkt).strip() if wkt else "")


def _first_file(candidates: Iterable[Path]) -> Path | None:
    """The first that exists and is not empty. A symbolic link could lead anywhere, and is passed over."""
    files = (path for path in candidates if not path.is_symlink() and path.is_file())
    return next((file for file in files if file.stat().st_size), None)


def _read_head(path: Path) -> str:
    with reading(path) as file, file.open("rb") as stream:
        return stream.read(_HEAD_BYTES).decode("utf-8-sig", "replace")


def _parse_point(file: Path, text: str) -> Floats:
    """Two or three numbers, with commas or spaces between them. z is zero if it is left out."""
    words = text.replace(",", " ").split()
    with about(file.name):
        if len(words) not in (2, 3) or not all(re.fullmatch(_NUMBER, word, re.IGNORECASE) for word in words):
            raise validate.expected("the x, y and z of the model's origin", text)
        return validate.vector([*map(float, words), 0][:3])
