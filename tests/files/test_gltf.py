import io
import sys

import DracoPy
import numpy as np
import pytest
import reference
import trimesh
from gltf_files import Gltf
from PIL import Image

import umbracast as uc

QUARTER_TURN_ABOUT_Z = [0, 0, np.sqrt(0.5), np.sqrt(0.5)]


@pytest.mark.parametrize("name", ["model.glb", "model.gltf"])
def test_the_hierarchy_is_applied_and_y_becomes_z(tmp_path, name):
    file = Gltf()
    child = file.add("nodes", mesh=file.mesh(), rotation=QUARTER_TURN_ABOUT_Z, scale=[3, 1, 1])
    file.add("nodes", children=[child], matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 10, 0, 7, 1])
    corners = reference.triangles_of(uc.load(file.save(tmp_path / name)))[0]
    assert corners == pytest.approx(np.array([[10, -7, 0], [10, -7, 3], [8, -7, 0]]))


def test_gpu_instances_are_counted_and_placed(tmp_path):
    file = Gltf()
    instances = {
        "TRANSLATION": file.accessor([[x, 0, 0] for x in range(125)]),
        "SCALE": file.accessor([[1, 2, 1]] * 125),
    }
    file.add("nodes", mesh=file.mesh(), extensions={"EXT_mesh_gpu_instancing": {"attributes": instances}})
    scene = uc.load(file.save(tmp_path / "many.glb"))
    assert scene.triangle_count == 125
    assert scene.bounds == pytest.approx(np.array([[0, 0, 0], [125, 0, 4]]))


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans(tmp_path, mode, order):
    file = Gltf()
    square = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    file.add("nodes", mesh=file.mesh(square, mode=mode, indices=file.accessor(order, "uint8")))
    a, b, c = reference.triangles_of(uc.load(file.save(tmp_path / "a.glb"), up="z")).swapaxes(0, 1)
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2


def test_sparse_quantised_and_skinned_vertices(tmp_path):
    file = Gltf()
    indices = {"bufferView": file.view(b"\x02"), "componentType": 5121}
    sparse = {"count": 1, "indices": indices, "values": {"bufferView": file.view(bytes([0, 51, 0]))}}
    attributes = {
        "POSITION": file.accessor(
            [[0, 0, 0], [255, 0, 0], [9, 9, 9]], "uint8", normalized=True, sparse=sparse
        ),
        "JOINTS_0": file.accessor([[0] * 4] * 3, "uint8"),
        "WEIGHTS_0": file.accessor([[1, 0, 0, 0]] * 3),
    }
    skin = file.add("skins", joints=[file.add("nodes", translation=[0, 0, 5])])
    file.add("nodes", mesh=file.mesh(attributes=attributes), skin=skin, translation=[99, 0, 0])
    assert uc.load(file.save(tmp_path / "a.glb"), up="z").bounds == pytest.approx(
        np.array([[0, 0, 5], [1, 0.2, 5]])
    )


def draco_file(path):
    ball, file = trimesh.creation.icosphere(2, 3), Gltf()
    view = file.view(DracoPy.encode(ball.vertices, ball.faces, quantization_bits=16))
    position = file.add("accessors", componentType=5126, count=len(ball.vertices), type="VEC3")
    draco = {"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}}
    file.add("nodes", mesh=file.mesh(attributes={"POSITION": position}, extensions=draco))
    file.json["extensionsRequired"] = list(draco)
    return file.save(path), ball


def test_draco_is_decoded(tmp_path):
    path, ball = draco_file(tmp_path / "ball.glb")
    assert reference.area(uc.load(path)) == pytest.approx(ball.area, rel=1e-3)


def test_draco_without_its_decoder_is_refused_by_name(tmp_path, monkeypatch):
    path, _ = draco_file(tmp_path / "ball.glb")
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(uc.InputError, match="KHR_draco_mesh_compression"):
        uc.load(path)


def test_unknown_required_extensions(tmp_path):
    file = Gltf()
    file.add("nodes", mesh=file.mesh())
    file.json["extensionsRequired"] = ["EXT_texture_astc"]
    with pytest.warns(uc.UmbracastWarning, match="EXT_texture_astc"):
        assert uc.load(file.save(tmp_path / "a.glb")).triangle_count == 1
    file.json["extensionsRequired"] = ["ACME_voxels"]
    with pytest.raises(uc.InputError, match=r"a\.glb: it requires ACME_voxels"):
        uc.load(file.save(tmp_path / "a.glb"))


def test_materials(tmp_path):
    file, png = Gltf(), io.BytesIO()
    Image.new("RGBA", (2, 2), (10, 20, 30, 40)).save(png, "PNG")
    image = file.add("images", bufferView=file.view(png.getvalue()))
    texture = file.add("textures", source=image, sampler=file.add("samplers", wrapS=33071, wrapT=33648))
    texture_info = {
        "index": texture,
        "extensions": {"KHR_texture_transform": {"offset": [0.5, 0], "scale": [2, 3]}},
    }
    for roughness, mode in (0.3, "MASK"), (0.9, "BLEND"):
        pbr = {
            "baseColorFactor": [0.2159, 1, 0, 0.7],
            "baseColorTexture": texture_info,
            "roughnessFactor": roughness,
        }
        material = file.add("materials", pbrMetallicRoughness=pbr, alphaMode=mode, alphaCutoff=0.3)
        uv = {"TEXCOORD_0": file.accessor([[0, 0], [1, 0], [0, 1]])}
        file.add("nodes", mesh=file.mesh(attributes=uv, material=material))
    meshes = uc.load(file.save(tmp_path / "a.glb")).meshes
    smooth, rough = (mesh.material for mesh in meshes)
    assert smooth.color == pytest.approx((128 / 255, 1, 0), abs=1e-3)
    assert (smooth.resolved_alpha_mode, smooth.alpha_cutoff, rough.resolved_alpha_mode, rough.opacity) == (
        "mask",
        0.3,
        "blend",
        0.7,
    )
    assert (smooth.roughness, rough.roughness, rough.metallic) == (0.3, 0.9, 1)
    assert smooth.texture.wrap == ("clamp", "mirror") and smooth.texture.image[0, 0].tolist() == [
        10,
        20,
        30,
        40,
    ]
    assert meshes[0].uv.tolist() == [[0.5, 0], [2.5, 0], [0.5, 3]]


def test_a_node_that_is_its_own_ancestor_is_refused(tmp_path):
    file = Gltf()
    file.add("scenes", nodes=[file.add("nodes", mesh=file.mesh(), children=[0])])
    with pytest.raises(uc.InputError, match="its own ancestor"):
        uc.load(file.save(tmp_path / "a.glb"))
