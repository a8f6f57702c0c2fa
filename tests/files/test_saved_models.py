"""Models whose meshes are saved with a scene file, and formats that are not read."""

import numpy as np
import pytest

import umbracast as uc
from umbracast.scene.meshes.mesh import NamedParts


@pytest.mark.parametrize("count", [3, 40])
def test_saved_meshes_keep_their_ids_parts_and_note(tmp_path, count):
    names = [(f"id{index}", f"Tür {index}") for index in range(count)]
    faces = np.arange(3 * count).reshape(-1, 3)
    vertices = np.random.default_rng(0).random((3 * count, 3))
    joined = uc.Mesh(vertices, faces, objects=np.arange(count), ids=[each[0] for each in names])
    instanced = uc.box(instances=np.outer(np.arange(count), (2, 0, 0)))
    joined.parts = NamedParts(names, np.arange(count)[None])
    instanced.parts = NamedParts(names, np.arange(count)[:, None])
    uc.save_scene(uc.Scene([uc.Model([joined, instanced], note="a guess")]), tmp_path / "scene.toml")
    scene = uc.load(tmp_path / "scene.toml", clear="tür 2")
    face, box = (mesh for mesh in scene.meshes if mesh.is_clear)
    assert face.ids[face.objects].tolist() == ["id2"] and box.instances[:, 0, 3].tolist() == [4]
    assert scene.items[0].note == "a guess"


@pytest.mark.parametrize(
    "parts", ['{names = [["a"]], indices = [[1]]}', "{names = [1], indices = [[0]]}", "{}"]
)
def test_parts_that_do_not_fit_are_refused(tmp_path, parts):
    text = f"[[mesh]]\nvertices = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]\nfaces = [[0, 1, 2]]\nparts = {parts}"
    (tmp_path / "scene.toml").write_text(text)
    with pytest.raises(uc.InputError, match="mesh 1: parts"):
        uc.load(tmp_path / "scene.toml")


@pytest.mark.parametrize("suffix", ["skp", "RVT", "3dm", "dwg", "fbx", "dae", "usdz", "step", "slpk", "e57"])
def test_a_format_that_is_not_read_says_what_to_export(tmp_path, suffix):
    file = tmp_path / f"house.{suffix}"
    file.write_bytes(b"data")
    (tmp_path / "scene.toml").write_text(f'[[model]]\nfile = "{file.name}"')
    for load, path in (uc.load, file), (uc.load_model, file), (uc.load, tmp_path / "scene.toml"):
        with pytest.raises(uc.InputError, match=rf"house\.{suffix}: .* not read; .*(export|save) .* as "):
            load(path)
