"""Reads an IFC file as a model, and puts it on the map."""

import importlib.util
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from umbracast.errors import InputError, warn
from umbracast.io.axes.map_placement import place
from umbracast.io.axes.plain_model import bounds_of, transform_meshes
from umbracast.io.files import check_size, reporting_damage, zipped_files
from umbracast.io.models.ifc import worker
from umbracast.io.models.ifc.escapes import mend_escapes
from umbracast.io.models.ifc.meshes import build_meshes
from umbracast.io.models.ifc.records import Element, Failure, Occurrence, Project, Shape, Summary
from umbracast.scene.meshes.model import Model

#: The largest file, once unzipped. IfcOpenShell needs about ten times a file's size in memory.
MAX_BYTES = 2_000_000_000
#: After this many elements have crashed IfcOpenShell, the file as a whole is taken to be damaged.
_MAX_CRASHES = 5
#: How near to a file's start and end its markers are.
_MARKER_BYTES = 4096
#: Metres. A model may start this far above the ground, as one without its foundations does.
_MAX_PLINTH = 1.0
_MAX_NAMES = 3


def read_ifc(
    file: Path, crs: object = None, at: Sequence[float] | None = None, heading: float | None = None
) -> Model:
    """Reads the physical elements of an .ifc or .ifczip file, in metres and with north along y."""
    if not importlib.util.find_spec("ifcopenshell"):
        raise InputError("IFC needs IfcOpenShell: pip install 'umbracast[ifc]'")
    with _as_valid_text(file) as text:
        contents = _Contents(text.absolute())
    project = contents.project
    if not contents.occurrences:
        if project.elements:
            raise InputError("the IFC file is damaged: none of its elements' shapes can be built")
        raise InputError("it has no physical elements with 3D shapes; export it with their geometry")
    meshes, judged_count = build_meshes(project.elements, contents.shapes, contents.occurrences)
    box = bounds_of(meshes)
    bottom, top = box[:, 2].tolist()
    ground_level = next((z for z in project.levels if bottom - _MAX_PLINTH <= z < top), bottom)
    stated = project.georeference._replace(ground_level=ground_level)
    placement = place(stated, box, crs=crs, at=at, heading=heading)
    transform_meshes(meshes, placement.matrix)

    notes = [placement.note]
    if not project.has_unit:
        notes.append("it declares no unit, so metres were taken")
    if judged_count:
        notes.append(f"in {judged_count:,} of its windows the glass was told from the frame by its shape")
    if loss := _describe_loss([project.elements[number] for number in contents.failed], contents.errors):
        warn(f"{file}: {loss}")
        notes.append(loss)
    level = float(placement.matrix[2] @ (0, 0, ground_level, 1))
    note = "; ".join(filter(None, notes))
    return Model(meshes, crs=placement.crs, datum=placement.datum, note=note, ground_level=level)


def _check_size(size: int) -> None:
    check_size(size, MAX_BYTES, "export less of it")


@contextmanager
def _as_valid_text(file: Path) -> Iterator[Path]:
    """Yields the file, or a temporary copy if it has to be unzipped or mended."""
    is_zipped = file.suffix.lower() == ".ifczip"
    _check_size(file.stat().st_size)
    written = _unzip(file) if is_zipped else file.read_bytes()
    _check_markers(written)
    mended = mend_escapes(written)
    with tempfile.TemporaryDirectory() as folder:
        if is_zipped or mended != written:
            file = Path(folder, "model.ifc")
            file.write_bytes(mended)
        del written, mended  # IfcOpenShell will need the memory.
        yield file


def _unzip(file: Path) -> bytes:
    with reporting_damage("zip file"), zipfile.ZipFile(file) as archive:
        members = zipped_files(archive, ".ifc")
        if len(members) != 1:
            raise InputError(f"it should hold one .ifc file, and holds {len(members)}")
        _check_size(members[0].file_size)
        return archive.read(members[0])


def _check_markers(text: bytes) -> None:
    """IfcOpenShell reads a file that was cut short as far as it goes, and says nothing."""
    if b"ISO-10303-21" not in text[:_MARKER_BYTES]:
        raise InputError("this is not an IFC file: it does not start with ISO-10303-21")
    if b"END-ISO-10303-21" not in text[-_MARKER_BYTES:]:
        raise InputError("the IFC file is cut short")


class _Contents:
    """Gathers a file's records. What the parallel pass does not build is tried again, one by one."""

    project: Project

    def __init__(self, file: Path) -> None:
        self.shapes: dict[str, Shape] = {}
        self.occurrences: list[Occurrence] = []
        self.failed: list[int] = []
        self.errors: list[str] = []
        self._run(worker.Job(file))
        crashes = 0
        while hasattr(self, "project") and crashes <= _MAX_CRASHES:
            if not (missing := self._missing()):
                return
            if not self._run(worker.Job(file, missing)):
                self.failed += self._missing()[:1]
                crashes += 1
        raise InputError("the IFC file is damaged: it makes IfcOpenShell crash, hang or run out of memory")

    def _missing(self) -> list[int]:
        done = {*self.failed, *(each.element for each in self.occurrences)}
        return [number for number in self.project.elements if number not in done]

    def _run(self, job: worker.Job) -> bool:
        """Returns whether the job finished."""
        record = None
        for record in worker.run(job):
            match record:
                case Project():
                    self.project = record
                case Shape():
                    self.shapes[record.key] = record
                case Occurrence():
                    self.occurrences.append(record)
                case Failure():
                    self.failed.append(record.element)
                case Summary():
                    self.errors += record.errors
        return isinstance(record, Summary)


def _describe_loss(failed: list[Element], errors: list[str]) -> str:
    if failed:
        names = [f"{each.classes[0]} '{each.name}' ({each.global_id})" for each in failed[:_MAX_NAMES]]
        others = f" and {len(failed) - _MAX_NAMES:,} more" if len(failed) > _MAX_NAMES else ""
        return f"left out what could not be built: {', '.join(names)}{others}"
    return (
        f"parts of some elements may be missing, since IfcOpenShell reports: {errors[0][:200]}"
        if errors
        else ""
    )
