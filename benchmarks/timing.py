"""Runs jobs in turn, so that a noisy machine slows both alike, and makes the table's rows."""

import ctypes
import gc
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

HEADER = "| Job | Umbracast | Beside | Ratio | Memory | At 10× |\n|---|--:|--:|--:|--:|--:|"
WARM_UPS = 4  # past the point at which large meshes are arranged for culling
_STATUS = Path("/proc/self/status")


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, check=True, **options).stdout


def command(*words, **options):
    return run(sys.executable, "-m", "umbracast", *words, **options)


def peak(job):
    """The most bytes that the job adds to this process; None where Linux is not there to say."""
    if not _STATUS.exists():
        job()
        return None

    def held(name):
        return 1024 * int(re.search(rf"{name}:\s*(\d+)", _STATUS.read_text())[1])

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    _STATUS.with_name("clear_refs").write_text("5")
    before = held("VmRSS")
    job()
    return held("VmHWM") - before


def row(
    name, ours, peer=None, peer_name="", rounds=7, warm_ups=WARM_UPS, per=1, peer_start_up=0, larger=None
):
    """Median times, divided by `per`, and the median of the peer's time over ours.

    `larger` makes the same job at ten times the size.
    """
    memory, jobs = peak(ours), [ours, peer] if peer else [ours]
    times = [[seconds(job) / per for job in jobs] for _ in range(warm_ups + rounds)][warm_ups:]
    times = [[mine, *(each - peer_start_up for each in theirs)] for mine, *theirs in times]
    medians = [statistics.median(column) for column in zip(*times, strict=True)]
    ratio = statistics.median(pair[-1] / pair[0] for pair in times)
    growth = None
    if larger:
        job = larger()
        growth = statistics.median([seconds(job) / per for _ in range(warm_ups + 3)][warm_ups:]) / medians[0]
    return line(name, *medians, peer_name=peer_name, ratio=ratio, memory=memory, growth=growth)


def line(name, ours, theirs=None, *, peer_name="", ratio=None, memory=None, growth=None):
    cells = [
        name,
        _shown(ours),
        theirs and f"{peer_name} {_shown(theirs)}",
        theirs and f"{ratio or theirs / ours:.2f}×",
        memory and memory > 5e5 and f"{memory / 1e6:,.0f} MB",
        growth and f"{growth:.1f}×",
    ]
    return f"| {' | '.join(cell or '' for cell in cells)} |"


def _shown(duration):
    return (
        f"{duration:.2f} s"
        if duration >= 1
        else f"{duration * 1e3:.{(duration < 0.01) + (duration < 0.001)}f} ms"
    )
