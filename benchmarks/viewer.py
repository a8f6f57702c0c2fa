"""The viewer's web host on the town, from the command's start to JPEG frames at a client."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from websockets.sync.client import connect

import umbracast as uc
from benchmarks import scenes
from benchmarks.timing import line
from umbracast.viewer.panel.sidebar import WIDTH


def session(file, seconds=6):
    """Seconds to the first frame, and between frames while the pointer drags a 1280×720 view round."""
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    began = time.perf_counter()
    words = [sys.executable, "-m", "umbracast", "view", file, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as viewer:
        url = viewer.stdout.readline().split()[1]
        try:
            with connect(
                url.replace("http", "ws", 1), origin=url.rsplit("/", 2)[0], proxy=None, max_size=None
            ) as page:

                def send(kind, **event):
                    page.send(
                        json.dumps(
                            {
                                "type": kind,
                                "timestamp": time.time(),
                                "modifiers": [],
                                "button": 1,
                                "buttons": [1],
                            }
                            | event
                        )
                    )

                def next_frame():
                    while (message := json.loads(page.recv()))["type"] != "framebufferdata":
                        pass
                    page.recv()
                    send("_framefeedback", index=message["index"])
                    return time.perf_counter()

                send("resize", pwidth=WIDTH + 1280, pheight=720, ratio=1)
                arrivals = [next_frame()]
                send("pointer_down", x=900, y=300)
                while arrivals[-1] < arrivals[0] + seconds:
                    send("pointer_move", x=900 + 90 * (arrivals[-1] - arrivals[0]), y=310)
                    arrivals.append(next_frame())
        finally:
            viewer.terminate()
    return arrivals[0] - began, (arrivals[-1] - arrivals[0]) / (len(arrivals) - 1)


def rows():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "town.toml")
        uc.save_scene(scenes.lit(*scenes.town()), file)
        first, between = map(statistics.median, zip(*(session(file) for _ in range(3)), strict=True))
    yield line("`umbracast view` of the town: first frame", first)
    yield line("The same: a frame while it orbits", between)
