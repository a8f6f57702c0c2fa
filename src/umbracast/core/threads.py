"""How many threads parallel work may use."""

import os

from umbracast.errors import InputError


def thread_count() -> int:
    """The value of $UMBRACAST_THREADS, or else the number of cores that this process may use."""
    if setting := os.environ.get("UMBRACAST_THREADS"):
        if not setting.isdecimal() or int(setting) == 0:
            raise InputError(f"UMBRACAST_THREADS: expected a whole number above 0, got '{setting}'")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
