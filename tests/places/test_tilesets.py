"""3D Tiles as they are found: old headers, odd references, implicit trees, and crops of them."""

import gzip
import itertools
import json
import struct

import numpy as np
import pyproj
import pytest
from damage import check_damage
from gltf_files import Gltf
from tile_files import SQUARE, b3dm, data_uri, ecef_from_enu, glb1, gltf1_square, png, write_tileset

import umbracast as uc

#: The side of an implicit root's box, in metres.
SIZE = 640


def marker(path, position=(0, 0, 0), name=""):
    """Writes a GLB of one small triangle at a z-up position, and returns its bytes."""
    file, (x, y, z) = Gltf(), map(float, position)
    file.add("nodes", mesh=file.mesh(SQUARE[:3]), translation=[x, z, -y], name=name)
    return file.save(path).read_bytes()


def names(path, **options):
    return {mesh.name for mesh in uc.load_model(path, **options).meshes}


@pytest.mark.parametrize("batch_table", [b"", b'{"id":[1]}  ', b'{\n  "id": [1]\n} '])
@pytest.mark.parametrize("header", [20, 24])
def test_short_headers(tmp_path, header, batch_table):
    body = batch_table + glb1(*gltf1_square())
    lengths = (1, len(batch_table)) if header == 20 else (len(batch_table), 0, 1)
    (tmp_path / "a.b3dm").write_bytes(
        b"b3dm" + np.array([1, header + len(body), *lengths], "<u4").tobytes() + body
    )
    assert uc.load(tmp_path / "a.b3dm").triangle_count == 2


def test_contents_are_known_by_what_they_hold(tmp_path):
    (tmp_path / "Tile_+001").write_bytes(gzip.compress(b3dm(marker(tmp_path / "x.glb", name="bare"))))
    inner = write_tileset(tmp_path / "inner", {"content": {"url": "Tile_+001?v=1#top"}})
    inner.write_bytes(gzip.compress(inner.read_bytes()))
    marker(tmp_path / "model.gltf", name="json")
    (tmp_path / "model.gltf").rename(tmp_path / "model.json")
    inline_tile = data_uri(marker(tmp_path / "x.glb", name="inline"))
    inline_set = (
        "data:application/json,"
        + write_tileset(tmp_path / "x", {"content": {"uri": inline_tile}}).read_text()
    )
    children = [{"content": {"uri": uri}} for uri in ("inner?key=a/b", "model.json", inline_set)]
    assert names(write_tileset(tmp_path / "tileset.json", {"children": children})) == {
        "bare",
        "json",
        "inline",
    }


@pytest.mark.parametrize(
    "uri",
    [
        r"\\host\share\a.b3dm",
        "%2F%2Fhost/a.b3dm",
        "%5C%5Chost%5Ca.b3dm",
        "file://host/a.b3dm",
        "%2E%2E/a.b3dm",
    ],
)
def test_a_share_is_refused_as_text(tmp_path, uri):
    tiling = {
        "subdivisionScheme": "QUADTREE",
        "subtreeLevels": 1,
        "availableLevels": 1,
        "subtrees": {"uri": uri},
    }
    for root in {"content": {"uri": uri}}, {"implicitTiling": tiling}:
        with pytest.raises(uc.InputError, match="not in the tileset's folder"):
            uc.load(write_tileset(tmp_path / "tileset.json", root))


def test_tiles_share_a_texture_from_elsewhere_in_the_tileset(tmp_path):
    document, body = gltf1_square()
    document["images"]["image"] = {"uri": "../../red.png"}
    (tmp_path / "red.png").write_bytes(png([[(255, 0, 0)]]))
    (tmp_path / "3/4").mkdir(parents=True)
    (tmp_path / "3/4/a.b3dm").write_bytes(b3dm(glb1(document, body)))
    scene = uc.load(
        write_tileset(tmp_path / "tileset.json", {"content": {"uri": "3/4/a.b3dm"}}, gltfUpAxis="Z")
    )
    assert scene.meshes[0].material.texture.image.tolist() == [[[255, 0, 0, 255]]]
    assert scene.bounds == pytest.approx(np.array([(0, 0, -2), (2, 0, 0)]))


def test_a_tile_is_not_replaced_by_children_that_hold_nothing(tmp_path):
    marker(tmp_path / "a.glb", name="a")
    root = {"refine": "REPLACE", "content": {"uri": "a.glb"}, "children": [{"children": [{}]}]}
    assert names(write_tileset(tmp_path / "tileset.json", root)) == {"a"}


def write_implicit(folder, seed, refine="ADD"):
    """Writes a random tree in a random dialect. Returns its file, its tiles with content, and its frame.

    A tile is its level and its coordinates, and its content is a marker at its centre that is named for it.
    """
    rng = np.random.default_rng(seed)
    axes, subtree_levels, level_count = 2 + seed % 2, int(rng.integers(1, 4)), 4
    is_old, is_binary, is_region = rng.random(3) < 0.5
    longitude, latitude = rng.choice([180, -179.999, 8, -75]), rng.uniform(-60, 60)
    world_from_enu = ecef_from_enu(longitude, latitude)

    def under(tile, depth):
        """The descendants of a tile at one depth, in Morton order."""
        offsets = itertools.product(range(2**depth), repeat=axes)
        bits = {
            offset: [n >> bit & 1 for bit in range(depth)[::-1] for n in offset[::-1]] for offset in offsets
        }
        return [
            (tile[0] + depth, *(np.array(tile[1:]) * 2**depth + offset).tolist())
            for offset in sorted(bits, key=bits.get)
        ]

    tiles = [(0,) * (axes + 1)]
    for tile in tiles:
        if tile[0] < level_count - 1:
            children = under(tile, 1)
            tiles += [
                children[index] for index in rng.choice(len(children), rng.integers(1, 4), replace=False)
            ]
    filled = {tile for tile in tiles if tile[0] == level_count - 1 or rng.random() < 0.6}
    for tile in filled:
        x, y = (np.add(tile[1:3], 0.5) / 2 ** tile[0] - 0.5) * SIZE
        marker(folder / f"{'_'.join(map(str, tile))}.glb", (x, y, 0), str(tile))
    for tile in (tile for tile in tiles if tile[0] % subtree_levels == 0):
        inside = [each for depth in range(subtree_levels) for each in under(tile, depth)]
        streams = {
            "tileAvailability": [each in tiles for each in inside],
            "contentAvailability": [each in filled for each in inside],
            "childSubtreeAvailability": [each in tiles for each in under(tile, subtree_levels)],
        }
        subtree, buffer, name = {"bufferViews": []}, b"", "_".join(map(str, tile))
        for key, bits in streams.items():
            entry = {"bufferView" if is_old else "bitstream": len(subtree["bufferViews"])}
            packed = np.packbits(bits, bitorder="little").tobytes()
            subtree["bufferViews"].append({"buffer": 0, "byteOffset": len(buffer), "byteLength": len(packed)})
            buffer += packed
            entry = {"constant": int(bits[0])} if len(set(bits)) == 1 else entry
            subtree[key] = [entry] if key == "contentAvailability" and not is_old else entry
        text = json.dumps(subtree | {"buffers": [{} if is_binary else {"uri": f"{name}.bin"}]}).encode()
        (folder / f"{name}.bin").write_bytes(buffer)
        header = struct.pack("<4sIQQ", b"subt", 1, len(text), len(buffer))
        (folder / f"{name}.subtree").write_bytes(header + text + buffer if is_binary else text)

    template = "{level}_{x}_{y}_{z}"[: 7 + 4 * axes]
    tiling = {"subdivisionScheme": "OCTREE" if axes == 3 else "QUADTREE", "subtreeLevels": subtree_levels}
    tiling |= {"subtrees": {"uri": f"{template}.subtree"}}
    tiling |= {"maximumLevel": level_count - 1} if is_old else {"availableLevels": level_count}
    region = [*np.radians(to_lonlat(world_from_enu, [-SIZE / 2] * 2 + [SIZE / 2] * 2)), 0, 9]
    root = {
        "transform": world_from_enu.T.ravel().tolist(),
        "boundingVolume": {"region": region}
        if is_region
        else {"box": [0, 0, 0, *np.diag([SIZE / 2, SIZE / 2, 9]).flat]},
        "refine": refine,
        "content": {"uri": f"{template}.glb"},
    }
    root |= {"extensions": {"3DTILES_implicit_tiling": tiling}} if is_old else {"implicitTiling": tiling}
    return write_tileset(folder / "tileset.json", root), filled, world_from_enu


def to_lonlat(world_from_enu, edges):
    """Converts west, south, east and north from metres to degrees."""
    corners = np.c_[np.reshape(edges, (2, 2)), (0, 0), (1, 1)] @ world_from_enu[:3].T
    lonlat = pyproj.Transformer.from_crs(4978, 4979, always_xy=True).transform(*corners.T)[:2]
    return np.transpose(lonlat).ravel().tolist()


@pytest.mark.parametrize("seed", range(12))
def test_implicit_trees_whole_and_cropped(tmp_path, seed):
    file, filled, world_from_enu = write_implicit(tmp_path, seed)
    assert names(file) == set(map(str, filled))
    assert np.ptp(uc.load(file).bounds, axis=0).max() < SIZE
    # The crop is around one leaf, and its edges are well clear of those of any tile.
    leaf = max(filled)
    low, high = (np.add(leaf[1:3], [[-0.5], [1.5]]) / 8 - 0.5) * SIZE
    needed = set()
    for tile in filled:
        tile_low, tile_high = (np.add(tile[1:3], [[0], [1]]) / 2 ** tile[0] - 0.5) * SIZE
        if (tile_low < high).all() and (low < tile_high).all():
            needed.add(str(tile))
        else:
            for unneeded in tmp_path.glob(f"{'_'.join(map(str, tile))}.*"):
                unneeded.unlink()
    degrees = to_lonlat(world_from_enu, [*low, *high])
    assert names(file, crop=degrees) == needed
    assert names(file, crop=[*low, *high]) == needed
    west, south, east, north = degrees
    if west < east:
        in_mercator = pyproj.Transformer.from_crs(4326, 3857, always_xy=True).transform_bounds(
            west, south, east, north
        )
        assert names(file, crop=in_mercator, crop_crs="EPSG:3857") == needed


def test_implicit_tiles_replace_their_parents(tmp_path):
    file, filled, _ = write_implicit(tmp_path, 0, "REPLACE")
    assert names(file) == {str(tile) for tile in filled if tile[0] == 3}
    assert names(file, lod=2) >= {str(tile) for tile in filled if tile[0] == 2}


def test_an_endless_implicit_tree_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("umbracast.io.geo.tiles.traversal.MAX_TILES", 1000)
    full = {"constant": 1}
    (tmp_path / "all").write_text(json.dumps({"tileAvailability": full, "childSubtreeAvailability": full}))
    tiling = {
        "subdivisionScheme": "OCTREE",
        "subtreeLevels": 30,
        "availableLevels": 30,
        "subtrees": {"uri": "all"},
    }
    with pytest.raises(uc.InputError, match=r"limit of 1,000 tiles.*`crop=`"):
        uc.load(write_tileset(tmp_path / "tileset.json", {"implicitTiling": tiling}))


def test_a_crop_of_explicit_tiles_survives_a_scene_file(tmp_path):
    children = []
    for x in 0, 100, 200:
        marker(tmp_path / f"{x}.glb", (x, 0, 0), str(x))
        children.append({"boundingVolume": {"sphere": [x, 0, 0, 10]}, "content": {"uri": f"{x}.glb"}})
    root = {"boundingVolume": {"sphere": [100, 0, 0, 110]}, "children": children}
    file = write_tileset(tmp_path / "tileset.json", root)
    assert names(file, crop=(105, -5, 185, 5)) == {"100"}
    with pytest.raises(uc.InputError, match="leaves nothing of it; it spans -10, -110, 210, 110"):
        uc.load(file, crop=(20, -5, 80, 5))
    world_from_enu = ecef_from_enu(180, -17)
    write_tileset(file, root | {"transform": world_from_enu.T.ravel().tolist()})
    scene = uc.load(file, crop=to_lonlat(world_from_enu, (-50, -5, 150, 5)))
    uc.save_scene(scene, tmp_path / "scene.toml")
    reopened = uc.load(tmp_path / "scene.toml")
    assert [mesh.name for mesh in reopened.meshes] == ["0", "100"] and "crop" in reopened.items[0].note
    assert reopened.bounds == pytest.approx(scene.bounds) and np.ptp(scene.bounds[:, 0]) == pytest.approx(101)


def test_a_terrain_and_a_tileset_share_a_crop(tmp_path, raster):
    place = pyproj.Transformer.from_crs(32632, 4326, always_xy=True).transform(500_000, 5_761_000)
    children = []
    for x in 0, 100:
        marker(tmp_path / f"{x}.glb", (x, 0, 0), str(x))
        children.append({"boundingVolume": {"sphere": [x, 0, 0, 10]}, "content": {"uri": f"{x}.glb"}})
    root = {
        "transform": ecef_from_enu(*place).T.ravel().tolist(),
        "boundingVolume": {"sphere": [0, 0, 0, 110]},
    }
    file = write_tileset(tmp_path / "tileset.json", root | {"children": children})
    file.write_bytes(gzip.compress(file.read_bytes()))
    dem = raster(np.zeros((30, 30), "f4"), (10, 0, 499_850, 0, -10, 5_761_200))
    scene = uc.load([file, dem], crop=np.array([500_050, 5_760_950, 500_150, 5_761_050]), geoid=0)
    uc.save_scene(scene, tmp_path / "scene.toml")
    assert [mesh.name for mesh in uc.load(tmp_path / "scene.toml").meshes] == ["100"]


@pytest.mark.parametrize(
    ("center", "is_on_earth"),
    [(ecef_from_enu(8, 47)[:3, 3].tolist(), True), ([330_000, 6_370_000, 20], False)],
)
def test_a_gltf_with_an_earth_centred_origin_is_a_tile(tmp_path, center, is_on_earth):
    document, body = gltf1_square()
    (tmp_path / "a.glb").write_bytes(
        glb1(document | {"extensions": {"CESIUM_RTC": {"center": center}}}, body)
    )
    scene = uc.load(tmp_path / "a.glb")
    assert bool(scene.crs) == is_on_earth
    assert not is_on_earth or scene.locate().latitude == pytest.approx(47, abs=1e-4)


@pytest.mark.parametrize("name", ["tileset.json", "0_0_0.subtree"])
def test_damage(tmp_path, capfd, name):
    file, _, world_from_enu = write_implicit(tmp_path, 2)
    crop = to_lonlat(world_from_enu, (-170, -170, 170, 170))
    check_damage(lambda _: uc.load_model(file, crop=crop, lod=1), tmp_path / name, capfd)
