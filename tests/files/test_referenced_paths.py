"""No file can name a network share or a device. Windows' own path rules, in `ntpath`, are the reference."""

import ntpath
import random
from pathlib import Path
from urllib.parse import quote

import pytest

import umbracast as uc
from umbracast.io.files import check_reference, companion_file, file_in_folder
from umbracast.io.indirect_files import check_playlist, check_vrt

REMOTE = [
    r"\\host\share\a.png",
    "//host/share/a.png",
    r"\/host/share\a.png",
    r"/\host\share\a.png",
    "%2F%2Fhost/share/a.png",
    "%5c%5Chost%5cshare%5ca.png",
    r"\\?\UNC\host\share\a.png",
    r"\\.\pipe\a.png",
    r"\??\UNC\host\share\a.png",
    "/??/GLOBALROOT/Device/Mup/host/a.png",
    r"\\host@SSL\DavWWWRoot\a.png",
    "file://host/share/a.png",
    "FILE:////host/share/a.png",
    "smb://host/share/a.png",
    r' "\\host\share\a.png"',
]
DEVICES = ["NUL", "maps/com1.png", r"maps\CON .txt", "C:aux", "lpt1:", "CONIN$", "a\0.png"]


@pytest.mark.parametrize("reference", REMOTE + DEVICES)
def test_shares_addresses_and_devices_are_refused_as_text(tmp_path, monkeypatch, reference):
    with pytest.raises(uc.InputError, match="network share"):
        check_reference(reference)
    with monkeypatch.context() as patch:
        patch.delattr(Path, "resolve")
        found = file_in_folder(tmp_path, tmp_path / "tileset.json", reference)
    assert found is None


@pytest.mark.parametrize(
    "reference",
    ["a.png", "../a.png", "/data/a.png", r"C:\maps\a.png", "console.png", "com10.png", "50% a.png"],
)
def test_local_paths_pass(reference):
    assert check_reference(reference) == reference


def test_whatever_windows_takes_for_a_share_is_refused():
    rng = random.Random(0)
    pieces = ["/", "\\"] * 4 + ["?", ".", "..", "UNC", "host", "share", "C:", " "]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        if ntpath.splitdrive(ntpath.join(r"D:\site", text))[0].replace("/", "\\").startswith("\\\\"):
            with pytest.raises(uc.InputError):
                check_reference(rng.choice([text, quote(text, safe="")]))


@pytest.mark.parametrize("reference", [*REMOTE[:4], *REMOTE[6:], r"Z:\maps\a.png", "../../../aux/a.png"])
def test_a_texture_from_a_share_is_looked_for_only_beside_the_model(tmp_path, monkeypatch, reference):
    (folder := tmp_path.resolve() / "model").mkdir()
    (folder / "a.png").touch()
    exists = Path.exists

    def checked_exists(path):
        assert path.is_relative_to(folder.parent) and not {"Z:", "aux"} & {*path.parts}
        return exists(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "exists", checked_exists)
        assert companion_file(folder / "m.obj", reference) == folder / "a.png"


def test_a_file_in_a_folder_may_be_named_with_either_slash_but_not_from_outside(tmp_path):
    folder = tmp_path.resolve()
    referrer = folder / "level" / "tileset.json"
    assert file_in_folder(folder, referrer, r"..\tiles/a.b3dm") == folder / "tiles" / "a.b3dm"
    assert file_in_folder(folder, referrer, "../../a.b3dm") is None


@pytest.mark.parametrize(
    "source", [REMOTE[0], REMOTE[1], "/vsizip///host/a.zip", "NETCDF://host/a.nc:z", "here"]
)
@pytest.mark.parametrize(
    ("check", "template"),
    [
        (
            check_vrt,
            "<VRTDataset><SimpleSource><sourceFilename>{}</sourceFilename></SimpleSource></VRTDataset>",
        ),
        (check_vrt, '<VRTDataset><GDALWarpOptions SourceDataset="{}"/></VRTDataset>'),
        (check_playlist, "#EXTM3U\r\n#EXTINF:2,\r\n{}\r\n"),
        (check_playlist, '#EXTM3U\n#EXT-X-MAP:URI="{}"\n'),
    ],
)
def test_the_sources_of_nested_vrts_and_playlists(tmp_path, check, template, source):
    (tmp_path / "outer").write_text(template.format("here"))
    (tmp_path / "here").write_text(template.format(source))
    if source == "here":
        check(tmp_path / "outer")
    else:
        with pytest.raises(uc.InputError, match="host"):
            check(tmp_path / "outer")
