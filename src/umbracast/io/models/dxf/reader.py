"""Reads the 3D faces and meshes of a DXF drawing, as one mesh for each layer."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ezdxf
import numpy as np

from umbracast.errors import InputError, warn
from umbracast.io.axes import plain_model
from umbracast.io.axes.headers import Header
from umbracast.io.axes.map_placement import Georeference, MapConversion, heading_of_y_axis, place
from umbracast.io.axes.plain_model import Convention, PlainModel
from umbracast.io.files import check_size, reporting_damage
from umbracast.io.models.batching import Copies, batched
from umbracast.io.models.dxf.blocks import DAMAGED, EXTERNAL, HIDDEN, Drawing
from umbracast.io.units import METRES_PER_UNIT, metres_in
from umbracast.scene.meshes.mesh import Mesh

#: The largest file. ezdxf needs about ten times a file's size in memory.
MAX_BYTES = 1_000_000_000
#: The unit for each value of $INSUNITS that a building or a site may be drawn in.
_UNITS: dict[int, str | float] = {
    **{
        1: "in",
        2: "ft",
        3: 1609.344,
        4: "mm",
        5: "cm",
        6: "m",
        7: "km",
        10: 0.9144,
        14: 0.1,
        15: 10,
        16: 100,
    },
    **{21: "us-ft", 22: METRES_PER_UNIT["us-ft"] / 12, 23: METRES_PER_UNIT["us-ft"] * 3},
}
#: Entities whose shape is in ACIS, a closed format.
_SOLID_TYPE = re.compile(r"3DSOLID|BODY|REGION|[A-Z]*SURFACE")
#: Entities that only AutoCAD Architecture, Civil 3D or another add-on can draw.
_CUSTOM_TYPE = re.compile(r"AEC.*|ACAD_PROXY_ENTITY")
#: Finds the EPSG code in GEODATA's XML, which is not parsed, and so can refer to nothing.
_EPSG_ALIAS = re.compile(r'<Alias\b(?=[^>]*type="CoordinateSystem")[^>]*\bid="(\d+)"')

# Without a handler, Python would print what ezdxf logs about each entity that it repairs.
logging.getLogger("ezdxf").addHandler(logging.NullHandler())


def read_dxf(
    file: Path,
    convention: Convention,
    *,
    up: str | None,
    units: str | float | None,
    crs: object,
    at: Sequence[float] | None,
    heading: float | None,
) -> PlainModel:
    """Reads a text or binary DXF file's model space, with z up and in metres, and puts it on the map."""
    check_size(file.stat().st_size, MAX_BYTES, "export it as GLB or PLY")
    with reporting_damage("DXF file"), np.errstate(over="ignore", invalid="ignore"):
        document = ezdxf.readfile(file, errors="replace")
        drawing = Drawing(document)
        meshes = _meshes_by_layer(drawing)
        geodata = document.modelspace().get_geodata()
        # ezdxf makes up a header, in metres, for a file that has none.
        declared = _UNITS.get(document.header.get("$INSUNITS")) if _declares_units(file) else None
    losses = _describe_losses(drawing.left_out)
    if not meshes:
        raise InputError(_explain_emptiness(drawing.left_out, losses))
    if geodata:
        declared = declared or _UNITS.get(geodata.dxf.horizontal_units)
    header = Header(units=declared, units_are_binding=True)
    model = plain_model.convert(meshes, file, convention, up=up, units=units, has_crs=False, header=header)

    unit = metres_in(model.axes.units)
    stated = _georeference(geodata, unit) if geodata else Georeference(unit)
    placement = place(stated, plain_model.bounds_of(meshes), crs=crs, at=at, heading=heading)
    plain_model.transform_meshes(meshes, placement.matrix)
    model.crs, model.datum = placement.crs, placement.datum

    if losses:
        warn(f"{file}: left out {'. Also '.join(f'{what}; {advice}' for what, advice in losses.items())}")
    notes = [placement.note, *(f"left out {what}" for what in losses)]
    if drawing.left_out[HIDDEN]:
        notes.append("left out what is invisible, or on layers that are off or frozen")
    if count := drawing.subdivided_count:
        notes.append(f"{count:,} of its meshes were read without their smoothing")
    model.note = "; ".join(filter(None, notes))
    return model


def _declares_units(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"$INSUNITS" in stream.read(1 << 16)


def _meshes_by_layer(drawing: Drawing) -> list[Mesh]:
    names: dict[tuple[str, ...], int] = {}
    groups: dict[tuple[str, Any], list[Copies]] = defaultdict(list)
    for (shape, (layer, color, opacity), blocks), matrices in drawing.surfaces():
        assert not isinstance(color, str)
        part = names.setdefault(tuple(filter(None, dict.fromkeys((layer, *blocks)))), len(names))
        groups[layer, opacity].append(
            Copies(*drawing.shapes[shape], color, matrices, np.full(len(matrices), part))
        )
    meshes, part_names = [], list(names)
    for (layer, opacity), shapes in groups.items():
        for mesh in batched(shapes, part_names):
            mesh.name, mesh.material.opacity, mesh.material.specular = layer, opacity, 0
            meshes.append(mesh)
    return meshes


def _describe_losses(left_out: Counter[str]) -> dict[str, str]:
    """What may have had surfaces but was not read, each with what to do about it."""

    def listed(pattern: re.Pattern[str]) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in left_out.items() if pattern.fullmatch(kind))

    losses = {}
    if solids := listed(_SOLID_TYPE):
        losses[f"its ACIS solids and surfaces ({solids})"] = (
            "convert them to meshes with MESHSMOOTH at a smoothness of 0, or export them as STL or OBJ"
        )
    if custom := listed(_CUSTOM_TYPE):
        losses[f"the objects of an AutoCAD add-on ({custom})"] = (
            "explode them to 3D faces, or export them as IFC"
        )
    if count := left_out[EXTERNAL]:
        losses[f"its external references ({count:,})"] = "bind them before saving, or load those files too"
    if count := left_out[DAMAGED]:
        losses[f"what is damaged ({count:,} faces or entities)"] = "repair the drawing with AUDIT"
    return losses


def _explain_emptiness(left_out: Counter[str], losses: dict[str, str]) -> str:
    for what, advice in losses.items():
        return f"it has no 3D faces or meshes, and {what} cannot be read; {advice}"
    advice = "export a 3D model as meshes, or export the outlines as GeoJSON or GeoPackage with their heights"
    if left_out[HIDDEN]:
        return f"it has no 3D faces or meshes on layers that are on and thawed; turn them on, or {advice}"
    return (
        f"its model space has {'only lines, text or 2D shapes' if +left_out else 'nothing in it'}; {advice}"
    )


def _georeference(geodata: Any, unit: float) -> Georeference:
    """GEODATA ties a point of the drawing to a position in a CRS, or to a longitude and a latitude."""
    dxf = geodata.dxf
    if not np.abs([*dxf.design_point, *dxf.reference_point, *dxf.north_direction]).max() < 1e11:
        return Georeference(unit)
    names = [f"EPSG:{code}" for code in _EPSG_ALIAS.findall(geodata.coordinate_system_definition)]
    x, y, z = origin = dxf.reference_point.xyz
    anchor, heading = (dxf.design_point * unit).xyz, heading_of_y_axis(dxf.north_direction)
    if dxf.coordinate_type == geodata.PROJECTED_GRID and names:
        return Georeference(unit, MapConversion(names), heading=heading)
    if dxf.coordinate_type != geodata.LOCAL_GRID and abs(x) <= 360 and abs(y) <= 90:
        return Georeference(unit, lonlat=(x, y), elevation=z, site_origin=anchor, heading=heading)
    factor = dxf.user_scale_factor if dxf.scale_estimation_method == geodata.USER_SCALE else 1
    factors = abs(factor), abs(factor), 1
    return Georeference(unit, MapConversion(names, origin, heading=heading, factors=factors, anchor=anchor))
