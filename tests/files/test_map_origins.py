"""Photogrammetry exports go where their metadata puts them."""

import pyproj
import pytest

from umbracast.io.models.map_origin import find_map_origin

OBJ = "v 0 0 10\nv 3000 0 10\nv 0 20 15\nf 1 2 3\n"
PLY = (
    "ply\nformat ascii 1.0\n{}\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    "0 0 10\n3000 0 10\n0 20 15\n3 0 1 2\n"
)
UTM = "EPSG:32632"


def metadata(srs, origin):
    return (
        '\ufeff<?xml version="1.0" encoding="utf-8"?>\r\n<ModelMetadata version="1">\r\n<!--System-->'
        f"<SRS>{srs}</SRS>\r\n\t<SRSOrigin>{origin}</SRSOrigin></ModelMetadata>"
    )


METADATA = metadata(UTM, "500000,5700000,0")
WKT = pyproj.CRS(UTM).to_wkt("WKT1_GDAL")
#: The model is the first file of each.
EXPORTS = [
    {"Model.obj": OBJ, "metadata.xml": METADATA},
    {"terra_obj/BlockB/BlockB.obj": OBJ, "terra_obj/metadata.xml": metadata(f"{UTM}+5773", "5e5, 5.7e6, 0")},
    {"Data/Tile_+000_+001/Tile_+000_+001_L20.obj": OBJ, "metadata.xml": METADATA},
    {"a.obj": OBJ, "metadata.xml": metadata(WKT.replace('"', "&quot;"), "500000,5700000,0")},
    {
        "odm_texturing/odm_textured_model_geo.obj": OBJ,
        "odm_georeferencing/coords.txt": "WGS84 UTM 32N\n500000 5700000\n1.5 2.5 90\n",
    },
    {
        "2_densification/3d_mesh/my_site_simplified_3d_mesh.obj": OBJ,
        "1_initial/params/my_site_offset.xyz": "500000.000 5700000.000 0.000\n",
        "1_initial/params/my_site_wkt.prj": WKT,
    },
    {"a.ply": PLY.format("comment epsg 32632\r\ncomment offsetx 500000.0\r\ncomment offsety 5700000")},
    {"a.ply": PLY.format("comment IGN offset Pos 500000 5700000 0\ncomment crs EPSG:32632")},
]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder / next(iter(files))


@pytest.mark.parametrize("files", EXPORTS)
def test_each_exporters_origin_is_found(tmp_path, files):
    origin = find_map_origin(write(tmp_path, files))
    assert (
        origin.offset.tolist() == [500000, 5700000, 0] and pyproj.CRS(origin.crs).to_2d().to_epsg() == 32632
    )


@pytest.mark.parametrize(
    "files",
    [
        {"proposals/shed.obj": OBJ, "metadata.xml": METADATA},
        {"a.obj": OBJ, "metadata.xml": "<metadata><title>A shed</title></metadata>"},
        {"a.obj": OBJ, "coords.txt": "WGS84 UTM 32N\n500000 5700000\n"},
        {
            "a.ply": PLY.format(
                "comment epsg 0\ncomment offsetx 0.0\ncomment crs unknown\ncomment offset 3 mm"
            )
        },
    ],
)
def test_what_is_not_about_the_model_is_left_alone(tmp_path, files):
    assert find_map_origin(write(tmp_path, files)) is None
