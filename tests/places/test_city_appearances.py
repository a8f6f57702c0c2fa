"""Textures and materials in CityGML and CityJSON."""

import json

import numpy as np
import pytest
from city_files import (
    ORIGIN,
    appearance,
    box,
    building,
    color_at,
    material,
    multi,
    nest,
    numbers,
    polygon,
    tag,
    texture,
    write_citygml,
)
from damage import check_damage
from PIL import Image

import umbracast as uc
from umbracast.io.geo.city.meshing import atlas

SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
#: The centres of an image's quarters, from its top left in reading order, with v running up.
QUARTERS = np.array([(0.25, 0.75), (0.75, 0.75), (0.25, 0.25), (0.75, 0.25)])
COLORS = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]]


def write_quarters(path, colors=COLORS, size=(16, 16)):
    Image.fromarray(np.array(colors, np.uint8).reshape(2, 2, 3)).resize(size, Image.Resampling.NEAREST).save(
        path
    )


def roof(n=0):
    return box((8, 8, 4), np.add(ORIGIN, (10 * n, 0, 0)))[1]


def colors_at(model, fractions, n=0):
    """The colours at fractions of the way across a roof."""
    points = roof(n)[0] + np.c_[8 * fractions, np.zeros(len(fractions))]
    textured = [mesh for mesh in model.meshes if mesh.material.texture]
    return [next(filter(None, (color_at(mesh, point) for mesh in textured))) for point in points]


@pytest.mark.parametrize("seed", range(4))
def test_many_textures_share_atlases_and_keep_their_places(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(atlas, "_PAGE_SIDE", 256)
    monkeypatch.setattr(atlas, "_MAX_PACKED_SIDE", 200)
    rng, version = np.random.default_rng(seed), 2 + seed % 2
    palettes, repeats = rng.integers(0, 256, (16, 4, 3)).tolist(), rng.choice([1, 1, 1, 1, 2, 9], 16)
    content, textures = [], []
    for n, colors in enumerate(palettes):
        write_quarters(tmp_path / f"a {n}.png", colors, tuple(rng.integers(8, 70, 2).tolist()))
        hole = SQUARE[::-1] * 0.01 + 0.495
        content.append(
            building(f"b{n}", multi(polygon(roof(n), roof(n)[0] + np.c_[8 * hole, [0] * 4], id=f"p{n}")))
        )
        lists = (each * repeats[n] for each in (SQUARE, hole))
        textures.append(texture(f"a%20{n}.png", f"p{n}", *lists, version=version, wrap="wrap"))
    content.insert(seed * 5, appearance(*textures))
    model = uc.load_model(write_citygml(tmp_path / "a.gml", *content, version=version))
    assert len(model.meshes) <= 3 + (repeats == 9).sum()
    for n, colors in enumerate(palettes):
        assert colors_at(model, (QUARTERS + repeats[n] - 1) / repeats[n], n) == colors


@pytest.mark.parametrize(("wrap", "order"), [("wrap", [0, 1]), ("mirror", [1, 0]), ("clamp", [1, 1])])
def test_wrap_modes(tmp_path, wrap, order):
    write_quarters(tmp_path / "a.png")
    looks = appearance(texture("a.png", "p", SQUARE * (2, 1), wrap=wrap))
    model = uc.load_model(
        write_citygml(tmp_path / "a.gml", building("a", multi(polygon(roof(), id="p"))), looks)
    )
    assert colors_at(model, (QUARTERS[:2] + np.array([1, 0])) / (2, 1)) == [COLORS[index] for index in order]


@pytest.mark.parametrize("kind", ["matrix", "inline", "world file", "no ring"])
def test_other_ways_to_place_a_texture(tmp_path, kind):
    write_quarters(tmp_path / "a.png")
    (x, y, _), uri = ORIGIN, tag("app:imageURI", "a.png")
    first_pixel = x + 0.25, y + 7.75
    if kind == "matrix":
        matrix = nest("app:TexCoordGen app:worldToTexture", numbers([1, 0, 0, -x, 0, 1, 0, -y, 0, 0, 0, 8]))
        data = tag("app:ParameterizedTexture", uri, tag("app:target", matrix, uri="#all"))
    elif kind == "no ring":
        data = texture("a.png", "p", SQUARE).replace('ring="#p-0"', "")
    else:
        fields = nest("app:referencePoint gml:Point gml:pos", numbers(first_pixel))
        fields += tag("app:orientation", "0.5 0 0 -0.5")
        data = tag("app:GeoreferencedTexture", uri, fields * (kind == "inline"), tag("app:target", "#all"))
        (tmp_path / "a.pgw").write_text(numbers([0.5, 0, 0, -0.5, *first_pixel], "\n") * (kind != "inline"))
    content = building(
        "a", appearance(data, holder="app:appearance"), multi(polygon(roof(), id="p"), id="all")
    )
    assert colors_at(uc.load_model(write_citygml(tmp_path / "a.gml", content)), QUARTERS) == COLORS


def test_the_visual_theme_and_the_narrowest_target_win(tmp_path):
    shapes = multi(polygon(roof(0), id="p0"), polygon(roof(1), id="p1"), id="all")
    heat = appearance(material((0, 1, 0), "p0", "p1"), theme="heat")
    looks = appearance(material((0, 0, 1), "p1", name="slate"), material((1, 0, 0), "all"), theme="visual")
    file = write_citygml(tmp_path / "a.gml", building("a", shapes), heat, looks)
    (mesh,) = uc.load_model(file).meshes
    is_second = mesh.vertices[:, 0] > ORIGIN[0] + 9
    assert (mesh.colors[is_second, :3] == (0, 0, 255)).all() and (
        mesh.colors[~is_second, :3] == (255, 0, 0)
    ).all()
    assert [len(mesh.faces) for mesh in uc.load_model(file, clear="slate").meshes if mesh.is_clear] == [2]


def test_missing_textures_give_one_warning_and_large_ones_are_reduced(tmp_path, monkeypatch):
    monkeypatch.setattr(atlas, "MAX_TEXELS", 1024)
    (tmp_path / "city").mkdir()
    for path in tmp_path / "city/a.png", tmp_path / "private.png":
        write_quarters(path, size=(256, 256))
    names = "a.png", "gone.png", "../private.png"
    shapes = multi(*(polygon(roof(n), id=f"p{n}") for n in range(3)))
    looks = appearance(*(texture(name, f"p{n}", SQUARE) for n, name in enumerate(names)))
    with pytest.warns(uc.UmbracastWarning, match=r"'gone.png' is left out \(and so are 1 more\)") as caught:
        model = uc.load_model(write_citygml(tmp_path / "city/a.gml", building("a", shapes), looks))
    assert not model.meshes[1].material.texture.has_alpha
    assert len(caught) == 1 and "reduced" in model.note and colors_at(model, QUARTERS) == COLORS
    assert [len(mesh.faces) for mesh in model.meshes] == [4, 2] and len(
        model.meshes[1].material.texture.image
    ) < 50


def city_json(n, image):
    """A textured roof and a red one, with the lists that they refer to."""
    geometry = {
        "type": "Solid",
        "lod": "2",
        "boundaries": [[[[0, 1, 2, 3]], [[4, 5, 6, 7]]]],
        "texture": {"winter": {"values": None}, "summer": {"values": [[[[0, 0, 1, 2, 3]], [[None]]]]}},
        "material": {"plain": {"values": [[None, 0]]}},
    }
    return {
        "CityObjects": {f"b{n}": {"type": "Building", "geometry": [geometry]}},
        "vertices": [*roof(n).tolist(), *roof(n + 5).tolist()],
        "appearance": {
            "default-theme-texture": "summer",
            "materials": [{"name": "brick", "diffuseColor": [1, 0, 0]}],
            "textures": [{"type": "PNG", "image": image}],
            "vertices-texture": SQUARE.tolist(),
        },
    }


def test_cityjson_and_its_sequences(tmp_path, capfd):
    write_quarters(tmp_path / "a.png")
    write_quarters(tmp_path / "b.png", COLORS[::-1])
    documents = (
        {"type": "CityJSON", **city_json(0, "a.png")},
        {"type": "CityJSONFeature", **city_json(1, "b.png")},
    )
    (tmp_path / "a.city.jsonl").write_text("\n".join(map(json.dumps, documents)))
    model = uc.load_model(tmp_path / "a.city.jsonl")
    assert colors_at(model, QUARTERS, 0) == COLORS and colors_at(model, QUARTERS, 1) == COLORS[::-1]
    assert len(model.meshes) == 2 and len(model.meshes[0].faces) == 4
    plain = model.meshes[0]
    assert plain.material.color == (1, 0, 0) or (plain.colors[:, :3] == (255, 0, 0)).all()
    (tmp_path / "town.city.json").write_text(json.dumps(documents[0]))
    check_damage(uc.load, tmp_path / "town.city.json", capfd)
