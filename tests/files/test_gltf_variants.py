"""glTF as exporters write it: version 1.0, compressed, with shaders' materials, and with bad values."""

import gzip
import json
import sys

import meshopt
import numpy as np
import pytest
import tile_files
from damage import check_damage
from gltf_files import Gltf
from tile_files import KTX2, QUARTERS, SQUARE, SQUARE_FACES, SQUARE_UV, glb1, gltf1_square, png

import umbracast as uc


def square(uv=SQUARE_UV, image=None, **attributes):
    """A file of one square, with this image as its base colour."""
    file = Gltf()
    attributes = {name: file.accessor(rows) for name, rows in (attributes | {"TEXCOORD_0": uv}).items()}
    material = file.add("materials")
    file.add(
        "nodes",
        mesh=file.mesh(SQUARE, attributes, indices=file.accessor(SQUARE_FACES, "uint16"), material=material),
    )
    if image:
        file.json["materials"][0]["pbrMetallicRoughness"] = {
            "baseColorTexture": {"index": texture(file, image)}
        }
    return file


def texture(file, image):
    return file.add("textures", source=file.add("images", bufferView=file.view(image)))


def only_mesh(path):
    (mesh,) = uc.load(path).meshes
    return mesh


def color_at(mesh, texture, x, y):
    """The texel that the square shows at a point, by its nearest triangle's barycentric coordinates."""
    face = mesh.faces[int(y > x)]
    weights = np.linalg.solve(np.r_[mesh.vertices[face].T[::2], [[1, 1, 1]]], (x, -y, 1))
    column, row = weights @ mesh.uv[face] * texture.image.shape[1::-1]
    return texture.image[int(row), int(column), :3].tolist()


@pytest.mark.parametrize("name", ["a.glb", "a.gltf", "a.b3dm"])
def test_version_1(tmp_path, name):
    document, body = gltf1_square()
    data = glb1(document, body)
    if name == "a.gltf":
        text = json.dumps(document | {"buffers": {"binary_glTF": {"uri": tile_files.data_uri(body)}}})
        data = text.replace('"binary_glTF"', '"all"').encode()
    (tmp_path / name).write_bytes(tile_files.b3dm(data) if name == "a.b3dm" else data)
    scene = uc.load(tmp_path / name)
    (mesh,) = scene.meshes
    assert scene.bounds == pytest.approx(np.array([(0, 0, 0), (2, 2, 0)]))
    assert color_at(mesh, mesh.material.texture, 0.7, 0.8) == [0, 255, 0]
    assert mesh.material.unlit and mesh.material.texture.wrap == ("clamp", "clamp")


def test_version_1_quantised_with_several_meshes_and_plain_colours(tmp_path):
    document, body = gltf1_square()
    matrix = np.diag([3.0, 1, 1, 1])
    matrix[0, 3] = 10
    document["accessors"]["xyz"]["extensions"] = {
        "WEB3D_quantized_attributes": {"decodeMatrix": matrix.T.ravel().tolist()}
    }
    common = {
        "technique": "PHONG",
        "transparent": True,
        "values": {"diffuse": [0.5, 0.25, 0, 1], "transparency": 0.4},
    }
    document["materials"]["glass"] = {"extensions": {"KHR_materials_common": common}}
    # These normals have two components, as do those that a shader unpacks.
    pane = {"attributes": {"POSITION": "xyz", "NORMAL": "uv"}, "indices": "ijk", "material": "glass"}
    document["meshes"]["pane"] = {"primitives": [pane]}
    document["nodes"]["leaf"]["meshes"].append("pane")
    (tmp_path / "a.glb").write_bytes(glb1(document, body))
    scene = uc.load(tmp_path / "a.glb")
    glass = scene.meshes[1].material
    assert scene.bounds[:, 0] == pytest.approx((20, 26))
    assert (*glass.color, glass.opacity) == pytest.approx((0.5, 0.25, 0, 0.4)) and glass.alpha_mode == "blend"


@pytest.mark.parametrize("name", ["u_diffuse", "u_tex", "diffuseTexture", "u_emission"])
def test_a_technique_gives_its_texture(tmp_path, name):
    file = square()
    values = {
        "u_specular": {"index": texture(file, png([[(9, 9, 9)]]))},
        name: {"index": texture(file, png(QUARTERS))},
    }
    file.json["materials"][0]["extensions"] = {"KHR_techniques_webgl": {"technique": 0, "values": values}}
    file.json["extensionsRequired"] = ["KHR_techniques_webgl", "EXT_structural_metadata"]
    material = only_mesh(file.save(tmp_path / "a.glb")).material
    assert (material.texture.image == QUARTERS).all() and material.color == pytest.approx((1, 1, 1))
    assert not any(material.emissive)


def ktx2_square(codec):
    file = square(image=KTX2[codec])
    file.json["textures"][0] = {"extensions": {"KHR_texture_basisu": file.json["textures"][0]}}
    file.json["extensionsRequired"] = ["KHR_texture_basisu"]
    return file


@pytest.mark.parametrize("codec", KTX2)
def test_ktx2(tmp_path, codec, monkeypatch):
    path = ktx2_square(codec).save(tmp_path / "a.glb")
    assert np.abs(only_mesh(path).material.texture.image - QUARTERS.astype(int)).max() < 12
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    with pytest.raises(uc.InputError, match="pip install opengl"):
        uc.load(path)


def test_a_small_ktx2_cannot_claim_gigabytes(tmp_path):
    image = KTX2["uastc"][:96] + (2**31 - 1).to_bytes(8, "little") + KTX2["uastc"][104:]
    with pytest.warns(uc.UmbracastWarning, match="claims 2,147,483,647 bytes"):
        assert only_mesh(square(image=image).save(tmp_path / "a.glb")).material.texture is None


def meshopt_square(extension="EXT_meshopt_compression"):
    file = Gltf()

    def compressed(rows, kind, component, mode="ATTRIBUTES", **more):
        encoded = meshopt.encode_gltf_buffer(rows, mode, int(extension.startswith("KHR")))
        stride = rows[0].nbytes
        stored = file.view(encoded)
        layout = file.json["bufferViews"][stored] | {
            "count": len(rows),
            "byteStride": stride,
            "mode": mode,
        }
        view = file.add(
            "bufferViews",
            buffer=1,
            byteLength=rows.nbytes,
            byteStride=stride,
            extensions={extension: layout | more},
        )
        normalized = component in (5120, 5121)
        return file.add(
            "accessors",
            bufferView=view,
            componentType=component,
            count=len(rows),
            type=kind,
            normalized=normalized,
        )

    # By the specification: a mantissa of 24 bits under an exponent of -2, and the octahedral code of +y.
    positions = ((SQUARE * 12).astype("i4") & 0xFFFFFF | -2 << 24).astype("i4")
    attributes = {
        "POSITION": compressed(positions, "VEC3", 5126, filter="EXPONENTIAL"),
        "NORMAL": compressed(np.array([(0, 127, 127, 0)] * 4, "i1"), "VEC3", 5120, filter="OCTAHEDRAL"),
    }
    primitive = {"attributes": attributes, "indices": compressed(SQUARE_FACES, "SCALAR", 5123, "TRIANGLES")}
    file.add("nodes", mesh=file.add("meshes", primitives=[primitive]))
    file.json["extensionsRequired"] = [extension, "KHR_mesh_quantization"]
    return file


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt(tmp_path, extension):
    file = meshopt_square(extension)
    mesh = only_mesh(file.save(tmp_path / "a.glb"))
    assert (mesh.vertices == 3 * SQUARE).all() and mesh.normals == pytest.approx(np.array([(0, 1, 0)] * 4))
    assert np.sort(mesh.faces).tolist() == [[0, 1, 2], [0, 2, 3]]
    file.json["bufferViews"][1]["extensions"][extension]["count"] = 10**9
    with pytest.raises(uc.InputError, match="limit of 1,000,000,000 bytes"):
        uc.load(file.save(tmp_path / "a.glb"))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 0])
def test_a_bad_normal_or_uv_costs_only_itself(tmp_path, bad):
    normals, uv = np.array([(0.6, 0.8, 0)] * 4), SQUARE_UV.copy()
    normals[1], uv[3] = bad, bad or np.nan
    mesh = only_mesh(square(uv, NORMAL=normals).save(tmp_path / "a.glb"))
    normals[1], uv[3] = (0, 1, 0), (0.5, 0.5)
    assert mesh.normals == pytest.approx(normals) and mesh.uv == pytest.approx(uv)


def test_a_bad_position_costs_only_its_triangles(tmp_path):
    file = Gltf()
    file.add("nodes", mesh=file.mesh(np.r_[SQUARE[:3], SQUARE[:2], [(np.nan, 0, 0)]]))
    with pytest.warns(uc.UmbracastWarning, match="1 triangles are left out"):
        assert uc.load(file.save(tmp_path / "a.glb")).triangle_count == 1


def test_hidden_nodes_and_empty_primitives_are_left_out(tmp_path):
    file = square()
    file.json["meshes"][0]["primitives"].append({"attributes": {}})
    shown = {"KHR_node_visibility": {"visible": True}}
    child = file.add("nodes", mesh=0, extensions=shown)
    file.add("nodes", mesh=0, children=[child], extensions={"KHR_node_visibility": {"visible": False}})
    file.json["extensionsRequired"] = ["KHR_node_visibility"]
    assert uc.load(file.save(tmp_path / "a.glb")).triangle_count == 2


def test_every_set_of_joints_moves_a_vertex(tmp_path):
    half = [(0.5, 0, 0, 0)] * 4
    file = square(JOINTS_0=np.zeros((4, 4)), JOINTS_1=np.ones((4, 4)), WEIGHTS_0=half, WEIGHTS_1=half)
    joints = [file.add("nodes"), file.add("nodes", translation=[10, 0, 0])]
    file.json["nodes"][0]["skin"] = file.add("skins", joints=joints)
    assert uc.load(file.save(tmp_path / "a.glb")).bounds[:, 0] == pytest.approx((5, 6))


@pytest.mark.parametrize("up", ["y", "z"])
def test_an_rtc_centre_is_added_once_z_is_up(tmp_path, up):
    file = square()
    center = [330_000, 6_370_000, 20]  # This is also as far from the origin as the Earth's surface is.
    file.json |= {"extensions": {"CESIUM_RTC": {"center": center}}, "extensionsRequired": ["CESIUM_RTC"]}
    scene = uc.load(file.save(tmp_path / "a.glb"), up=up, crs="EPSG:32756")
    assert scene.bounds[1] - center == pytest.approx((1, 1, 0) if up == "y" else (1, 0, 0))


@pytest.mark.parametrize(
    "mirrored",
    [{"texCoord": 1}, {"extensions": {"KHR_texture_transform": {"scale": [-1, 1], "offset": [3, 0]}}}],
)
def test_an_emissive_texture_reads_its_own_coordinates(tmp_path, mirrored):
    file = square(image=png(QUARTERS), TEXCOORD_1=SQUARE_UV * (-1, 1) + (1, 0))
    file.json["materials"][0] |= {"emissiveTexture": {"index": 0} | mirrored, "emissiveFactor": [1, 1, 1]}
    mesh = only_mesh(file.save(tmp_path / "a.glb"))
    for x, y in (0.2, 0.7), (0.8, 0.9), (0.9, 0.7), (0.3, 0.1), (0.7, 0.2):
        row = QUARTERS[int(8 * (1 - y)), :, :3].tolist()
        assert color_at(mesh, mesh.material.texture, x, y) == row[int(16 * x)]
        assert color_at(mesh, mesh.material.emissive_texture, x, y) == row[int(16 * (1 - x))]


def test_gzip_a_query_and_a_name_that_is_not_utf8(tmp_path):
    path = square().save(tmp_path / "a.gltf")
    text = (
        path.read_bytes()
        .replace(b".bin", b".bin?v=2")
        .replace(b'"mesh": 0', b'"name": "\xb5\xd8", "mesh": 0')
    )
    path.write_bytes(gzip.compress(text))
    assert uc.load(path).triangle_count == 2


@pytest.mark.parametrize("kind", ["version 1", "meshopt", *KTX2])
def test_damage(tmp_path, capfd, kind):
    path = tmp_path / "damaged.glb"
    if kind == "version 1":
        path.write_bytes(glb1(*gltf1_square()))
    else:
        (meshopt_square() if kind == "meshopt" else ktx2_square(kind)).save(path)
    check_damage(uc.load_model, path, capfd)
