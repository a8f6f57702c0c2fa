"""What is past a limit is refused within 4 GB, and no file reaches out of its folder."""

import contextlib
import gzip
import http.server
import io
import json
import struct
import threading
import zlib

import numpy as np
import pytest
import samples
from gltf_files import Gltf
from PIL import Image

import umbracast as uc

resource = pytest.importorskip("resource")


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.fixture(scope="module")
def hoard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    samples.write_all(folder)
    many = Gltf()
    mesh = many.mesh(indices=many.accessor(np.zeros(300_000), "uint8"))
    for _ in range(2001):
        many.add("nodes", mesh=mesh)
    many.save(folder / "many.glb")
    hollow = Gltf()
    hollow.add("nodes", mesh=hollow.mesh())
    hollow.json["accessors"][0] = {"componentType": 5126, "type": "VEC3", "count": 199_000_000}
    hollow.save(folder / "hollow.glb")
    for level in range(101):
        link = {"content": {"uri": f"deep{level + 1}.json"}}
        (folder / f"deep{level}.json").write_bytes(samples.tileset(link))
        twice = [{"content": {"uri": f"wide{level + 1}.json"}}] * 2 * (level < 40)
        (folder / f"wide{level}.json").write_bytes(samples.tileset({"children": twice}))
    (folder / "ring.json").write_bytes(samples.tileset({"content": {"uri": "ring.json"}}))
    (folder / "bomb.b3dm").write_bytes(gzip.compress(bytes(10**7)) * 600)
    png = io.BytesIO()
    Image.new("1", (8, 8)).save(png, "png")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png.getvalue()[24:29]
    (folder / "vast.png").write_bytes(
        png.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + png.getvalue()[33:]
    )
    place = "<SRS>EPSG:32632</SRS><GeoTransform>500000,1,0,5780000,0,-1</GeoTransform>"
    band = '<VRTRasterBand dataType="Float32" band="1"/>'
    (folder / "vast.vrt").write_text(
        f'<VRTDataset rasterXSize="90000" rasterYSize="90000">{place}{band}</VRTDataset>'
    )
    (folder / "lit.toml").write_text(
        '[[projector]]\nsource = "red"\ncamera = { position = [0, 0, 9], target = [0, 0, 0] }'
    )
    return folder


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("render part.glb --size 9000x9000", "8192"),
        ("render part.glb --map-size 20000", "8192"),
        ("render part.glb --project vast.png --from 0,0,9", "170,000,000 pixels"),
        ("viewshed land.tif --observer 500020,5779980 --resolution 0.0001", "limit of 40,000,000"),
        ("sun land.tif --date 1900..2100 --step 1", "limit of 1,100,000"),
        (
            "sun tile.b3dm --latitude 0 --longitude 0 --date 2027 --on faces --resolution 0.00001",
            "limit of 15,000,000",
        ),
        ("ortho part.glb lit.toml --resolution 0.000001 --bounds 0,0,9,9", "past the limit"),
        ("info many.glb", "limit of 200,000,000"),
        ("info hollow.glb", "holds none"),
        ("info vast.vrt", "limit of 400,000,000"),
        ("info deep0.json", "limit of 100 levels"),
        ("info wide0.json", "limit of 250,000 tiles"),
        ("info ring.json", "holds itself"),
        ("info bomb.b3dm", "unpacks to more"),
    ],
)
def test_a_quick_refusal(hoard, command, words, message):
    done = command(*words.split(), cwd=hoard, preexec_fn=capped)
    assert done.returncode == 1 and done.stderr.startswith("error: ") and message in done.stderr, done.stderr


@pytest.fixture
def server():
    class Listener(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    requests = []
    with http.server.HTTPServer(("127.0.0.1", 0), Listener) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}/a", requests
        listening.shutdown()


def test_no_file_reaches_the_network(tmp_path, server, recwarn):
    (url, requests), _ = server, samples.write_all(tmp_path)
    houses, model = (json.loads((tmp_path / name).read_bytes()) for name in ("houses.geojson", "model.gltf"))
    raster = f'<VRTDataset rasterXSize="4" rasterYSize="4"><GeoTransform>0,1,0,4,0,-1</GeoTransform><VRTRasterBand band="1"><SimpleSource><SourceFilename>/vsicurl/{url}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>'  # noqa: E501
    layer = f'<OGRVRTLayer name="a"><SrcDataSource>{url}</SrcDataSource></OGRVRTLayer>'
    layers = f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"
    files = {
        "a.gltf": json.dumps(model | {"buffers": [{"uri": url, "byteLength": 9}]}),
        "a.obj": f"mtllib {url}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n",
        "a.json": samples.tileset({"content": {"uri": url}}).decode(),
        "a.city.json": json.dumps(samples.city() | {"metadata": {"referenceSystem": url}}),
        "a.geojson": json.dumps(houses | {"crs": {"type": "link", "properties": {"href": url}}}),
        "b.geojson": json.dumps(houses | {"CRS": {"type": "name", "properties": {"name": url}}}),
        "c.geojson": layers,
        "a.shp": layers,
        "a.vrt": raster,
        "a.tif": raster,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        with contextlib.suppress(uc.InputError):
            uc.load(tmp_path / name)
        assert not requests, name


def test_no_model_pulls_in_a_file_from_elsewhere(tmp_path):
    (home := tmp_path / "downloads/model").mkdir(parents=True)
    samples.write_all(home)
    uc.save_image(np.eye(4), tmp_path / "private.png")
    (home / "link.png").symlink_to(tmp_path / "private.png")
    for name in tmp_path / "private.png", "../../private.png", "link.png":
        (home / "model.mtl").write_text(f"newmtl a\nmap_Kd {name}\n")
        with pytest.warns(uc.UmbracastWarning, match="not in the model's folder"):
            assert uc.load(home / "model.obj").meshes[0].material.texture is None
    (home / "part.glb").rename(tmp_path / "part.glb"), (home / "part.glb").symlink_to(tmp_path / "part.glb")
    with pytest.raises(uc.InputError, match="not in the tileset's folder"):
        uc.load(home / "tileset.json")
