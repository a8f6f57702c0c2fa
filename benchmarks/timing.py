"""Runs jobs in turn, so that a noisy machine slows both alike."""

import statistics
import time

WARM_UPS = 7  # past the point at which large meshes are arranged for culling


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def shown(duration):
    return f"{duration:.2f} s" if duration >= 1 else f"{duration * 1e3:.{int(duration < 0.01)}f} ms"


def row(name, ours, peer=None, peer_name="", rounds=15, warm_ups=WARM_UPS, per=1, peer_start_up=0):
    """Median times, divided by `per`, and the median of the peer's time over ours."""
    jobs = [ours, peer] if peer else [ours]
    times = [[seconds(job) / per for job in jobs] for _ in range(warm_ups + rounds)][warm_ups:]
    times = [[mine, *(each - peer_start_up for each in theirs)] for mine, *theirs in times]
    medians = [statistics.median(column) for column in zip(*times, strict=True)]
    if not peer:
        return compared(name, *medians)
    return compared(name, *medians, peer_name, statistics.median(theirs / mine for mine, theirs in times))


def compared(name, ours, theirs=None, peer_name="", ratio=None):
    if theirs is None:
        return f"| {name} | {shown(ours)} | | |"
    return f"| {name} | {shown(ours)} | {peer_name} {shown(theirs)} | {ratio or theirs / ours:.2f}× |"
