"""Runs IfcOpenShell in another process, so that a file which crashes or hangs it costs only that process.

Jobs and their records are pickled over pipes. A worker ends when its input is closed, and so with its parent.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from umbracast.errors import InputError, UmbracastError
from umbracast.io.files import reporting_damage
from umbracast.io.models.ifc.records import Record, Summary

#: The seconds that a worker may go without finishing an element, and those added for each byte of the file.
_PATIENCE, _PATIENCE_PER_BYTE = 60.0, 2e-6
#: A worker is kept for the next file, which saves its start-up, unless a larger file has swollen it.
_MAX_BYTES_TO_KEEP = 10_000_000
#: The worker takes its parent's import path, and nothing from the working folder before that.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

_idle_workers: list["subprocess.Popen[bytes]"] = []


class Job(NamedTuple):
    file: Path
    #: Elements to build one at a time and in order, so that a crash is known to be the next one's fault.
    #: If it is None, all are built in parallel.
    elements: list[int] | None = None


def run(job: Job) -> Iterator[Record]:
    """Yields a job's records. The last is a `Summary`, unless the worker died."""
    size = job.file.stat().st_size
    worker, is_reusable = _take_worker(), False
    assert worker.stdin and worker.stdout
    try:
        pickle.dump((job, _PATIENCE + size * _PATIENCE_PER_BYTE), worker.stdin)
        worker.stdin.flush()
        while not is_reusable:
            record = pickle.load(worker.stdout)
            is_reusable = isinstance(record, Summary | UmbracastError)
            if isinstance(record, UmbracastError):
                raise record
            yield record
    except (EOFError, OSError, pickle.UnpicklingError):
        return
    finally:
        if is_reusable and size <= _MAX_BYTES_TO_KEEP and not _idle_workers:
            _idle_workers.append(worker)
        else:
            _stop(worker)


def _take_worker() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        worker = _idle_workers.pop()
        if worker.poll() is None:  # To a forked process, its parent's worker seems to have ended.
            return worker
        _stop(worker)
    command = [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def _stop_idle_workers() -> None:
    while _idle_workers:
        _stop(_idle_workers.pop())


def serve() -> None:
    """The worker's main loop."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What native code prints must not get among the records.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        job, patience = pickle.load(sys.stdin.buffer)
        # This watchdog is a native thread, so it works while IfcOpenShell holds the interpreter's lock.
        faulthandler.dump_traceback_later(patience, exit=True)
        for record in _records_or_error(job):
            pickle.dump(record, output)
            output.flush()
            faulthandler.dump_traceback_later(patience, exit=True)
        faulthandler.cancel_dump_traceback_later()


def _records_or_error(job: Job) -> Iterator[Record | UmbracastError]:
    try:
        from umbracast.io.models.ifc.extraction import extract

        with reporting_damage("IFC file"):
            yield from extract(job.file, job.elements)
    except ImportError as error:
        yield InputError(f"IfcOpenShell cannot be loaded ({error}); pip install 'umbracast[ifc]'")
    except UmbracastError as error:
        yield error
