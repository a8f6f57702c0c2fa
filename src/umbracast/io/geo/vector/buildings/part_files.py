"""Joins a file of buildings with a file of their parts, which is how Overture publishes them."""

import numpy as np

from umbracast.scene.meshes.model import Model
from umbracast.scene.scene import Scene

#: What a model's note says of the buildings whose parts may be in another file.
RAISED_WHOLE = "raised whole, with parts that are not in the file"


class BuildingParts(Model):
    """The parts of buildings whose outlines are in another file. Each has its building's id."""


def replace_by_part_files(scene: Scene) -> None:
    """Takes out of the scene's footprints each building whose parts another of its models holds."""
    part_ids = [
        mesh.ids for model in scene.all_of(BuildingParts) for mesh in model.meshes if mesh.ids is not None
    ]
    for model in scene.all_of(Model):
        if not (part_ids and RAISED_WHOLE in model.note):
            continue
        (mesh,) = model.meshes
        objects = np.asarray(mesh.objects)
        has_parts = np.isin(np.asarray(mesh.ids), np.concatenate(part_ids))
        is_kept = ~has_parts[objects]
        if not is_kept.any():
            scene.remove(model)
        elif count := len(np.unique(np.asarray(mesh.ids)[has_parts])):
            mesh.faces, mesh.objects = mesh.faces[is_kept], objects[is_kept]
            notes = [note for note in model.note.split("; ") if RAISED_WHOLE not in note]
            model.note = "; ".join(
                [*notes, f"{count:,} feature{'s' * (count > 1)} replaced by parts from another file"]
            )
