"""Everything that is drawn together."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import Any, TypeVar

import numpy as np

from umbracast.errors import InputError
from umbracast.scene import space, values
from umbracast.scene.camera import Camera
from umbracast.scene.color import Color, as_color
from umbracast.scene.lights import Light
from umbracast.scene.mesh import Mesh
from umbracast.scene.model import Model, Placement
from umbracast.scene.paint import Outline, Paint
from umbracast.scene.tracking import Checked, Tracked
from umbracast.scene.trimeshes import from_trimesh, is_trimesh
from umbracast.scene.values import Floats

Item = Mesh | Model | Light | Paint | Outline
Kind = TypeVar("Kind")


def _background(value: object) -> Color | None:
    return None if str(value).strip().lower() in ("none", "transparent") else as_color(value)


@dataclass(eq=False, repr=False)
class Scene(Tracked):
    """Meshes, lights, projectors and overlays. Change any of them, and the next frame shows it."""

    contents: InitVar[Iterable[object]] = ()
    _: KW_ONLY
    #: Light that reaches every surface from all sides. It is linear, like a light's intensity.
    ambient: Checked[float] = Checked(values.number(0), 0.1)
    #: A colour, or None for a transparent background.
    background: Checked[Color | None] = Checked(_background, (0.86, 0.88, 0.91))
    #: Puts an unseen floor that catches shadows under the lowest mesh.
    ground: Checked[bool] = Checked(values.flag, False)
    #: The view that is drawn when no other is given.
    camera: Checked[Camera | None] = Checked(values.optional(values.instance_of(Camera)), None)
    items: list[Item] = field(default_factory=list, init=False)

    def __post_init__(self, contents: Iterable[object]) -> None:
        for item in contents if isinstance(contents, Iterable) else [contents]:
            self.add(item)

    def __repr__(self) -> str:
        return (
            f"<Scene: {len(self.meshes)} meshes, {self.triangle_count} triangles, {len(self.lights)} lights>"
        )

    def add(self, item: Any) -> Any:
        """Adds and returns an item, a trimesh object or another scene's items. A camera becomes `camera`."""
        if is_trimesh(item):
            item = from_trimesh(item)
        if isinstance(item, Camera):
            self.camera = item
        elif isinstance(item, Scene):
            self.items.extend(item.items)
        elif isinstance(item, Item):
            self.items.append(item)
        else:
            raise InputError(f"a scene cannot hold a {type(item).__name__}")
        return item

    def remove(self, item: Item) -> None:
        if item not in self.items:
            raise InputError(f"{item!r} is not one of the scene's items")
        self.items.remove(item)

    def all_of(self, kind: type[Kind]) -> list[Kind]:
        return [item for item in self.items if isinstance(item, kind)]

    @property
    def lights(self) -> list[Light]:
        return self.all_of(Light)

    @property
    def meshes(self) -> list[Mesh]:
        """Every mesh, those of models included."""
        return [placement.mesh for placement in self.placements()]

    def placements(self) -> list[Placement]:
        found = []
        for item in self.items:
            if isinstance(item, Mesh):
                found.append(Placement(item))
            elif isinstance(item, Model):
                found.extend(Placement(mesh, item) for mesh in item.meshes)
        return found

    @property
    def triangle_count(self) -> int:
        """With every instance counted."""
        return sum(mesh.triangle_count for mesh in self.meshes)

    @property
    def bounds(self) -> Floats:
        """Rows low and high of the box around all triangles; zeros if there are none."""
        boxes = [placement.bounds() for placement in self.placements()]
        return space.box_of(np.stack(boxes)) if boxes else np.zeros((2, 3))

    @property
    def duration(self) -> float:
        """The longest period of anything that circles, in seconds; 0 for a still scene."""
        moving = [*self.lights, self.camera, *(paint.seen_from for paint in self.all_of(Paint))]
        moving += [outline.viewpoint for outline in self.all_of(Outline)]
        return max((orbit.period for item in moving if (orbit := getattr(item, "orbit", None))), default=0.0)
