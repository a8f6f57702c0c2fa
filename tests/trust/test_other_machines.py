"""No driver, an ASCII locale, and files named as on other systems."""

import os

import pytest
import samples

import umbracast as uc

NO_DRIVER = dict.fromkeys(["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"], "none")
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONWARNDEFAULTENCODING": "1"}


@pytest.mark.parametrize(
    "words",
    [
        "viewshed site.toml --observers observers.csv",
        "sun site.toml --date 2027-03-21 --zones zones.geojson",
        "coverage site.toml cameras.csv --camera-table names.csv",
    ],
)
def test_data_commands_draw_maps_with_no_driver_in_an_ascii_locale(words, command, tmp_path):
    samples.write_all(tmp_path)
    uc.save_scene(uc.Scene([uc.plane(60, name="院子")], site=uc.Site(31, 121)), tmp_path / "site.toml")
    for file in tmp_path / "cameras.csv", tmp_path / "zones.geojson":
        file.write_text(file.read_text().replace("\nA,", "\n大门,").replace("Gate", "大门"), "utf-8")
    environment = os.environ | NO_DRIVER | ASCII | {"PYTHONWARNINGS": "error::EncodingWarning:umbracast"}
    done = command(*words.split(), "--resolution", 1, "-o", "map.png", env=environment)
    assert done.returncode == 0, done.stderr
    assert uc.load_image(tmp_path / "map.png").std() > 20
    assert "names.csv" not in words or "大门" in (tmp_path / "names.csv").read_text("utf-8")


def test_capitals_spaces_and_other_scripts_in_names(tmp_path):
    (folder := tmp_path / "我的 Modèles #1").mkdir()
    for name, read in samples.write_all(folder).items():
        if name not in ("model.mtl", "tileset.json"):
            expected = read(folder / name)
            found = read((folder / name).rename(folder / f"新 {name.upper()}"))
            assert repr(found) == repr(expected), name
