"""How many threads to use, and what each keeps for itself."""

import functools
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from umbracast.errors import InputError

Value = TypeVar("Value")


def thread_count() -> int:
    """The value of $UMBRACAST_THREADS, or else the number of cores that this process may use."""
    if setting := os.environ.get("UMBRACAST_THREADS"):
        if not setting.isdecimal() or int(setting) == 0:
            raise InputError(f"UMBRACAST_THREADS: expected a whole number above 0, got '{setting}'")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def per_thread(make: Callable[[], Value]) -> Callable[[], Value]:
    """Decorates a function so that it runs once on each thread, which then keeps its result."""
    state = threading.local()

    @functools.wraps(make)
    def get() -> Value:
        if not hasattr(state, "value"):
            state.value = make()
        value: Value = state.value
        return value

    return get
