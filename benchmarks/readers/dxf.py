"""Times loading DXF drawings, beside ezdxf's own read, which builds no triangles."""

import tempfile
from functools import partial
from pathlib import Path

import ezdxf
import ezdxf.render
import trimesh

from benchmarks.loading import prepare_load
from benchmarks.timing import row


def write_drawing(file, kind, subdivisions):
    ball = trimesh.creation.icosphere(subdivisions, 20)
    document = ezdxf.new()
    space = document.modelspace()
    builder = ezdxf.render.MeshBuilder()
    builder.vertices, builder.faces = ezdxf.math.Vec3.list(ball.vertices), ball.faces.tolist()
    {"3DFACE": builder.render_3dfaces, "polyface": builder.render_polyface, "MESH": builder.render_mesh}[
        kind
    ](space)
    document.saveas(file)
    return file


def rows():
    with tempfile.TemporaryDirectory() as name:
        file = Path(name, "ball.dxf")
        for kind, subdivisions in ("3DFACE", 1), ("3DFACE", 4), ("polyface", 4), ("MESH", 5):
            ours = prepare_load(write_drawing, file, kind, subdivisions)
            label = f"Load {20 * 4**subdivisions:,} triangles, DXF {kind}"
            yield row(label, ours, partial(ezdxf.readfile, file), "ezdxf", 3, 0)
