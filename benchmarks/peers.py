"""The same work by pygfx, with its PCF shadows and no antialiasing, and by Embree through Open3D."""

import numpy as np

import umbracast as uc


def embree(vertices, faces):
    import open3d

    caster = open3d.t.geometry.RaycastingScene()
    caster.add_triangles(vertices.astype("f4"), faces.astype("u4"))
    return caster


class PygfxView:
    """Follows an Umbracast scene's lights and camera."""

    def __init__(self, scene):
        import pygfx
        from rendercanvas.offscreen import RenderCanvas

        self.scene, self.radius, world = scene, np.linalg.norm(scene.bounds, axis=1).max(), pygfx.Scene()
        for mesh in scene.meshes:
            body = pygfx.Mesh(
                pygfx.Geometry(positions=mesh.vertices.astype("f4"), indices=mesh.faces.copy()),
                pygfx.MeshPhongMaterial(color=mesh.material.color, specular="#000", flat_shading=True),
            )
            body.local.position, body.cast_shadow, body.receive_shadow = mesh.translation, True, True
            world.add(body)
        kinds = {uc.DirectionalLight: pygfx.DirectionalLight, uc.PointLight: pygfx.PointLight}
        self.lights = [kinds[type(light)](cast_shadow=True) for light in scene.lights]
        for light in self.lights:
            world.add(light)
            if isinstance(light, pygfx.DirectionalLight):
                fitted = light.shadow.camera
                fitted.width = fitted.height = 2 * self.radius
                fitted.depth_range = 0.5 * self.radius, 2.5 * self.radius
        size, focal = scene.camera.size, scene.camera.focal[0]
        self.camera = pygfx.PerspectiveCamera(
            np.degrees(2 * np.arctan(sum(size) / 4 / focal)), size[0] / size[1]
        )
        self.camera.world.reference_up = 0, 0, 1
        self.canvas = RenderCanvas(size=size, pixel_ratio=1)
        renderer = pygfx.WgpuRenderer(self.canvas, pixel_ratio=1, pixel_filter="nearest", ppaa="none")
        self.canvas.request_draw(lambda: renderer.render(world, self.camera))

    def draw(self):
        for theirs, ours in zip(self.lights, self.scene.lights, strict=True):
            is_lamp = isinstance(ours, uc.PointLight)
            theirs.local.position = ours.position if is_lamp else -1.5 * self.radius * ours.direction
        self.camera.local.position = self.scene.camera.position
        self.camera.look_at(self.scene.camera.target)
        return np.asarray(self.canvas.draw())
