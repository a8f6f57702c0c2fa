"""Seeded mutations of a file, each of which must be read or refused by name."""

import json
import os
import random
import re
import warnings

import umbracast as uc

ROUNDS = int(os.environ.get("MUTATIONS", "120"))
NUMBERS = b'-1 0 1e400 nan 4294967296 99999999999999999999 0.5 1e-300 1e30 true [] {} "x" 360'.split()
VALUES = [None, [], {}, "", "x", -1, 0, 0.5, 1e308, 2**40, True, [[]], [None], [1, 2], {"a": 1}]


def in_json(data, rng):
    document, places = json.loads(data), []
    waiting = [document]
    for node in waiting:
        keys = list(node) if isinstance(node, dict) else range(len(node))
        places += [(node, key) for key in keys]
        waiting += [node[key] for key in keys if isinstance(node[key], dict | list)]
    node, key = rng.choice(places)
    node[key] = rng.choice(VALUES)
    if rng.random() < 0.2:
        del node[key]
    return json.dumps(document).encode()


def mutated(data, rng):
    start = rng.randrange(len(data))
    end = start + rng.choice([1, 2, 4, 30])
    number = rng.choice([*re.finditer(rb'-?\d+(\.\d+)?|"\w+"', data)] or [re.match(b".", data, re.S)])
    return rng.choice(
        [
            lambda: data[:start],
            lambda: data[:start] + data[end:],
            lambda: data[:end] + data[start:],
            lambda: data[:start] + rng.randbytes(end - start) + data[end:],
            lambda: data[:start] + b"\xff\xff\xff\x7f" + data[start + 4 :],
            *[lambda: data[: number.start()] + rng.choice(NUMBERS) + data[number.end() :]] * 3,
            *[lambda: in_json(data, rng)] * 8 * data.startswith(b"{"),
        ]
    )()


def check_damage(read, file, capfd):
    refusals = 0
    whole = file.read_bytes()
    read(file)
    for seed in range(ROUNDS):
        file.write_bytes(data := mutated(whole, random.Random(seed)))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", uc.UmbracastWarning)
                read(file)
        except uc.InputError as error:
            assert file.stem in str(error), f"seed {seed}"
            refusals += 1
        except Exception as error:
            error.add_note(f"seed {seed}: {data[:1500]}")
            raise
    assert refusals and not capfd.readouterr().err.replace("Compiling the visibility", "").count("ERROR")
