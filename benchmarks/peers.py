"""The same frames from pygfx, with its PCF shadows and no antialiasing."""

import numpy as np
import pygfx
from rendercanvas.offscreen import RenderCanvas


class PygfxView:
    """Follows an Umbracast scene of one mesh, one directional light and a camera."""

    def __init__(self, scene):
        self.scene, (mesh,) = scene, scene.meshes
        self.radius = np.linalg.norm(mesh.vertices, axis=1).max()
        body = pygfx.Mesh(
            pygfx.Geometry(positions=mesh.vertices.astype("f4"), indices=mesh.faces.copy()),
            pygfx.MeshPhongMaterial(color="#ccc", specular="#000", flat_shading=True),
        )
        self.sun = pygfx.DirectionalLight(intensity=3)
        body.cast_shadow = body.receive_shadow = self.sun.cast_shadow = True
        fitted = self.sun.shadow.camera
        fitted.width, fitted.height, fitted.depth_range = (
            2 * self.radius,
            2 * self.radius,
            (0.5 * self.radius, 2.5 * self.radius),
        )
        size, focal = scene.camera.size, scene.camera.focal[0]
        self.camera = pygfx.PerspectiveCamera(
            np.degrees(2 * np.arctan(sum(size) / 4 / focal)), size[0] / size[1]
        )
        self.camera.world.reference_up = 0, 0, 1
        self.canvas = RenderCanvas(size=size, pixel_ratio=1)
        renderer = pygfx.WgpuRenderer(self.canvas, pixel_ratio=1, pixel_filter="nearest", ppaa="none")
        world = pygfx.Scene().add(body, self.sun)
        self.canvas.request_draw(lambda: renderer.render(world, self.camera))

    def draw(self):
        self.sun.local.position = -1.5 * self.radius * self.scene.lights[0].direction
        self.camera.local.position = self.scene.camera.position
        self.camera.look_at(self.scene.camera.target)
        return np.asarray(self.canvas.draw())
