"""Whole processes, run again with warm caches."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import scenes
from benchmarks.timing import row


def rows():
    with tempfile.TemporaryDirectory() as folder:
        scenes.tabletop()[0].export(Path(folder, "table.glb"))
        scenes.town()[0].export(Path(folder, "town.glb"))
        for words in (
            "--help",
            "render table.glb --up z",
            "render town.glb --up z",
            "viewshed town.glb --up z --observer 15,15 -o seen.tif",
        ):
            run = partial(subprocess.run, [sys.executable, "-m", "umbracast", *words.split()], cwd=folder)
            yield row(
                f"`umbracast {words}`", partial(run, check=True, capture_output=True), rounds=5, warm_ups=1
            )
