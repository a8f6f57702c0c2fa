"""Damaged files of every kind are read, or refused by name."""

import tempfile
from pathlib import Path

import pytest
import samples
from damage import check_damage

with tempfile.TemporaryDirectory() as _folder:
    # No damage to a material library refuses its model, so tests/files has a test of its own for that.
    NAMES = [name for name in samples.write_all(Path(_folder)) if name != "model.mtl"]


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_is_read_or_refused_by_name(name, tmp_path, capfd):
    check_damage(samples.write_all(tmp_path)[name], tmp_path / name, capfd)
