"""Photogrammetry exports go where their metadata puts them. PROJ is the reference for tangent planes."""

import numpy as np
import pyproj
import pytest
from damage import check_damage

import umbracast as uc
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


@pytest.mark.parametrize("files", EXPORTS)
def test_an_export_is_placed_once_and_so_is_its_scene_file(tmp_path, files):
    scene = uc.load(write(tmp_path, files))
    uc.save_scene(scene, tmp_path / "s.toml")
    for each in scene, uc.load(tmp_path / "s.toml"):
        assert each.crs == UTM and each.bounds.tolist() == [[500000, 5700000, 10], [503000, 5700020, 15]]
        assert "(500000, 5700000, 0)" in each.items[0].note


@pytest.mark.parametrize(("srs", "origin"), [("ENU:52.5,13.4", "0,0,0"), ("EPSG:4326", "13.4,52.5,0")])
def test_a_tangent_plane(tmp_path, srs, origin):
    model = uc.load_model(write(tmp_path, {"a.obj": OBJ, "metadata.xml": metadata(srs, origin)}))
    steps = "+step +inv +proj=topocentric +lon_0=13.4 +lat_0=52.5 +step +inv +proj=cart"
    *lonlat, z = pyproj.Transformer.from_pipeline(f"+proj=pipeline +ellps=WGS84 {steps}").transform(
        3000, 0, 10
    )
    xy = pyproj.Transformer.from_crs(4326, model.crs, always_xy=True).transform(*lonlat)
    assert model.meshes[0].vertices[1] == pytest.approx([*xy, z], abs=0.01)


def test_heights_in_feet_and_an_offset_that_is_already_added(tmp_path):
    files = {"a.obj": OBJ, "metadata.xml": metadata("EPSG:2263", "990000,200000,90")}
    assert uc.load(write(tmp_path, files)).bounds[0] == pytest.approx([990000, 200000, 30.48], abs=1e-3)
    files = {
        "a.obj": "v 500001 5700000 0\nv 500009 5700000 0\nv 500001 5700009 0\nf 1 2 3",
        "metadata.xml": METADATA,
    }
    assert uc.load(write(tmp_path, files)).bounds[0].tolist() == [500001, 5700000, 0]


@pytest.mark.parametrize("options", [{"at": (9, 52, 0)}, {"map_origin": False}])
def test_the_origin_can_be_overruled_and_an_old_scene_file_stays_as_it_was(tmp_path, options):
    uc.save_scene(uc.load(write(tmp_path, EXPORTS[0]), up="z", **options), tmp_path / "new.toml")
    write(tmp_path, {"old.toml": 'version = 1\n[[model]]\nfile = "Model.obj"\nup = "z"'})
    for name in "new.toml", "old.toml":
        assert np.allclose(uc.load(tmp_path / name).bounds[0], (0, 0, 10))


@pytest.mark.parametrize("files", [EXPORTS[0], EXPORTS[5]])
def test_damage(tmp_path, capfd, files):
    model = write(tmp_path, files)
    check_damage(lambda _: uc.load_model(model), tmp_path / list(files)[1], capfd)
