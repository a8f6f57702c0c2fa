"""Writes small city models, in the many ways that CityGML allows."""

import itertools
from collections import Counter

import numpy as np

from umbracast.geo.enu import EnuFrame

UTM = "urn:ogc:def:crs:EPSG::25832"
ORIGIN = np.array([500_000, 5_700_000, 0])
#: The faces of a box, anticlockwise from outside, whose first four vertices are its base.
BOX_FACES = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
BOX_TYPES = "GroundSurface", "RoofSurface", *["WallSurface"] * 4
_MODULES = {"bldg": "building", "app": "appearance", "dem": "relief", "veg": "vegetation"}
_MODULES |= {"tran": "transportation", "con": "construction"}


def box(size=(10, 6, 4), at=ORIGIN, turn=0.0):
    """The rings (6, 4, 3) of a box."""
    corners = np.array([(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]) * size
    cos, sin = np.cos(turn), np.sin(turn)
    return (corners @ np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)]) + at)[BOX_FACES]


def tag(name, *content, **attributes):
    attributes = {
        {"id": "gml:id", "href": "xlink:href"}.get(key, key): v for key, v in attributes.items() if v
    }
    listed = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{listed}>{''.join(content)}</{name}>\n"


def nest(names, *content, **attributes):
    """Elements inside each other. The innermost has the attributes."""
    *outer, inner = names.split()
    text = tag(inner, *content, **attributes)
    for name in reversed(outer):
        text = tag(name, text)
    return text


def numbers(values, separator=" "):
    return separator.join(map(repr, np.ravel(values).tolist()))


def ring(points, style="posList", id=""):
    points = points if style == "unclosed" else [*points, points[0]]
    if style == "pos":
        content = "".join(tag("gml:pos", numbers(point)) for point in points)
    elif style == "coordinates":
        content = tag("gml:coordinates", " ".join(numbers(point, ",") for point in points))
    elif style == "commas":
        text = "|".join(numbers(point, ";") for point in points).replace(".", ",")
        content = tag("gml:coordinates", text, decimal=",", cs=";", ts="|")
    elif style == "lines":
        content = tag("gml:posList", "<!-- x y z -->", "\n\t".join(map(numbers, points)), srsDimension=3)
    else:
        content = tag("gml:posList", numbers(points))
    return tag("gml:LinearRing", content, id=id)


def polygon(outline, *holes, id="", style="posList", name="gml:Polygon"):
    rings = [tag("gml:exterior", ring(outline, style, id and f"{id}-0"))]
    rings += [tag("gml:interior", ring(hole, style, id and f"{id}-1")) for hole in holes]
    return tag(name, *rings, id=id)


def members(*surfaces):
    """Each surface is an element, or a reference to one."""
    return "".join(
        tag("gml:surfaceMember", href=each) if each[0] == "#" else tag("gml:surfaceMember", each)
        for each in surfaces
    )


def multi(*surfaces, lod=2, **attributes):
    return nest(f"bldg:lod{lod}MultiSurface gml:MultiSurface", members(*surfaces), **attributes)


def solid(*surfaces, lod=2, **attributes):
    shell = nest("gml:exterior gml:CompositeSurface", members(*surfaces))
    return nest(f"bldg:lod{lod}Solid gml:Solid", shell, **attributes)


def plain_box(lod, *arguments, **options):
    return solid(*map(polygon, box(*arguments, **options)), lod=lod)


def boundary(kind, *content, version=2, id=""):
    return nest(f"boundary con:{kind}" if version == 3 else f"bldg:boundedBy bldg:{kind}", *content, id=id)


def building(id, *content, kind="bldg:Building"):
    return nest(f"cityObjectMember {kind}", *content, id=id)


def appearance(*data, theme="rgbTexture", holder="app:appearanceMember"):
    listed = (tag("app:surfaceDataMember", each) for each in data)
    return nest(f"{holder} app:Appearance", tag("app:theme", theme), *listed)


def material(color, *targets, transparency=0, name=""):
    fields = tag("gml:name", name), tag("app:diffuseColor", numbers(color))
    targets = (tag("app:target", f"#{target}") for target in targets)
    return tag("app:X3DMaterial", *fields, tag("app:transparency", str(transparency)), *targets)


def texture(image, target, *lists, version=2, wrap=""):
    """A texture for one polygon, with a list of coordinates for each of its rings."""
    texts = [numbers([*uv, uv[0]]) for uv in lists]
    rings = [f"#{target}-{index}" for index in range(len(lists))]
    if version == 3:
        content = [tag("app:textureCoordinates", text) for text in texts] + [
            tag("app:ring", each) for each in rings
        ]
        mapping = nest("app:textureParameterization app:TexCoordList", *content)
        mapping = nest(
            "app:textureParameterization app:TextureAssociation", tag("app:target", f"#{target}"), mapping
        )
    else:
        content = (
            tag("app:textureCoordinates", text, ring=each) for text, each in zip(texts, rings, strict=True)
        )
        mapping = tag("app:target", tag("app:TexCoordList", *content), uri=f"#{target}")
    return tag("app:ParameterizedTexture", tag("app:imageURI", image), tag("app:wrapMode", wrap), mapping)


def write_citygml(path, *content, crs=UTM, version=2, encoding="utf-8", prolog=""):
    base = "http://www.opengis.net"
    spaces = {f"xmlns:{prefix}": f"{base}/citygml/{name}/{version}.0" for prefix, name in _MODULES.items()}
    spaces["xmlns"], spaces["xmlns:gml"] = (
        f"{base}/citygml/{version}.0",
        f"{base}/gml{'/3.2' * (version == 3)}",
    )
    spaces["xmlns:xlink"] = "http://www.w3.org/1999/xlink"
    model = tag("CityModel", nest("gml:boundedBy gml:Envelope", srsName=crs), *content, **spaces)
    path.write_bytes(f'<?xml version="1.0" encoding="{encoding}"?>{prolog}{model}'.encode(encoding))
    return path


def messy_building(rng, id, rings, version):
    """A box with typed surfaces, in one of the ways that exporters relate them to its solid."""
    ids = [f"{id}-p{index}" if rng.random() < 0.9 else f"p{index}" for index in range(6)]
    styles = rng.choice(["posList", "pos", "coordinates", "commas", "lines", "unclosed"], 6)
    shapes = [polygon(*each[:1], id=each[1], style=each[2]) for each in zip(rings, ids, styles, strict=True)]
    links = [f"#{each}" for each in ids]
    if rng.random() < 0.3:
        inverted = polygon(rings[2][::-1], id=f"{id}-back")
        shapes[2] = tag("gml:OrientableSurface", tag("gml:baseSurface", inverted), orientation="-", id=ids[2])
    if rng.random() < 0.3:
        halves = (polygon(rings[1][each], name="gml:Triangle") for each in ([0, 1, 2], [0, 2, 3]))
        shapes[1] = tag("gml:TriangulatedSurface", tag("gml:trianglePatches", *halves), id=ids[1])
    if rng.random() < 0.3:
        shapes[3] = tag(
            "gml:Surface", tag("gml:patches", polygon(rings[3], name="gml:PolygonPatch")), id=ids[3]
        )
    copies = [polygon(each[corners]) for each in rings for corners in ([1, 2, 3], [1, 3, 0])]
    in_solid, in_surfaces = [(links, shapes), (shapes, links), ([], shapes), (copies, shapes)][
        rng.integers(4)
    ]
    content = [solid(*in_solid)] * bool(in_solid)
    content += [
        boundary(kind, multi(each), version=version)
        for kind, each in zip(BOX_TYPES, in_surfaces, strict=True)
    ]
    content += [solid(*map(polygon, rings), lod=1)] * rng.integers(2)
    return building(id, *rng.permutation(content))


def placed_triangles(scene):
    """Yields each mesh, and its triangles (N, 3, 3) in metres east, north and up."""
    for mesh, placed in zip(scene.meshes, EnuFrame(scene).meshes_only().meshes, strict=True):
        yield mesh, placed.vertices[placed.faces]


def areas(scene):
    """The area of each object's surfaces in each category."""
    sums = Counter()
    for mesh, corners in placed_triangles(scene):
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        keys = zip(mesh.ids[mesh.objects].tolist(), itertools.repeat(mesh.name))
        for key, area in zip(keys, np.linalg.norm(normals, axis=1) / 2, strict=True):
            sums[key] += area
    return dict(sums)


def volume(scene):
    """The volume inside the meshes, which is negative if they face inwards."""
    return sum(np.linalg.det(corners).sum() / 6 for _, corners in placed_triangles(scene))


def color_at(mesh, point):
    """The texel that a mesh shows at a point on it."""
    for face in mesh.faces:
        corners = mesh.vertices[face]
        weights = np.linalg.lstsq((corners[1:] - corners[0]).T, point - corners[0])[0]
        weights = np.r_[1 - weights.sum(), weights]
        if weights.min() > -1e-6 and np.allclose(weights @ corners, point, 0, 1e-4):
            image, uv = mesh.material.texture.image, weights @ mesh.uv[face]
            uv = uv % 1 if mesh.material.texture.wrap[0] == "repeat" else uv
            return image[int(uv[1] * image.shape[0]), int(uv[0] * image.shape[1]), :3].tolist()
    return None
