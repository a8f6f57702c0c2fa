"""Progress of long work, on stderr."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

Step = TypeVar("Step")


def with_progress(steps: Sequence[Step], description: str) -> Iterable[Step]:
    from rich.console import Console
    from rich.progress import track

    return track(steps, description, console=Console(stderr=True))
