"""Tables from workbooks, from vector points and from CSV in other encodings."""

import datetime
import json
import random
import zipfile

import numpy as np
import openpyxl
import pyogrio
import pyproj
import pytest
import shapely
from damage import check_damage

import umbracast as uc
from umbracast.io.tables import sheets
from umbracast.io.tables.camera_tables import read_pairs
from umbracast.io.tables.points import read_points

HEADER = ["Name", "X", "Y", "Height (m)"]
MASTS = [["北门", 1.5, 2, 6], ["Gate", 1.234, -4, 12.5]]
UTM = "EPSG:32632"


def workbook(path, *merges, **tables):
    book = openpyxl.Workbook()  # Its first sheet stays empty.
    for name, rows in tables.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merges:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def rewrite(path, old=b"", new=b""):
    """Replaces text in a workbook's XML, and stores it without compression."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if "theme" not in name}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(old, new))
    return path


def eyes(path, **options):
    return [[*each.position, each.height] for each in uc.load_observers(path, **options)]


@pytest.mark.parametrize("seed", range(25))
def test_a_workbook_as_people_keep_it(tmp_path, seed):
    rng = random.Random(seed)
    truth = [
        [round(rng.uniform(-900, 9000), 2), rng.randrange(500) + 0.5, 7.5] for _ in range(rng.randint(2, 6))
    ]
    as_cell = rng.choice(
        [float, str, lambda value: f" {value} ".replace(".", ","), lambda value: f"'{value}"]
    )
    margin = [None] * rng.randrange(3)
    rows = [*rng.sample([["Masts, 2027"], [], ["Drawn", datetime.date(2027, 1, 2)]], rng.randrange(4))]
    rows.append(margin + HEADER)
    for number, values in enumerate(truth):
        rows += rng.choice([[], [], [[]], [[" ", ""]]])
        rows.append([*margin, number, *(rng.choice([float, as_cell])(value) for value in values)])
    rows += rng.choice([[], [[*margin, "Total", "=SUM(B:B)"]], [[], ["Source: the survey of 2026"]]])
    others = {"notes": [["x is east", "=1+1"]], "hidden": [HEADER, MASTS[0]], "template": [HEADER]}
    tables = [("masts", rows), *rng.sample(list(others.items()), rng.randrange(4))]
    rng.shuffle(tables)
    assert eyes(workbook(tmp_path / "a.xlsx", **dict(tables))) == truth


def test_merged_titles_headings_and_values(tmp_path):
    rows = [
        ["Masts"],
        ["Name", "Position", None, "Height (ft)", "Azimuth"],
        [None, "X", "Y", None, "From", "To"],
        ["North wing"],
        ["a", 1, 2, 10, 30, 60],
        ["b", 3, 4, None, 90, 120],
    ]
    file = workbook(
        tmp_path / "a.xlsx", "A1:F1", "A2:A3", "B2:C2", "D2:D3", "E2:F2", "A4:F4", "D5:D6", a=rows
    )
    assert np.allclose(eyes(file), [[1, 2, 3.048], [3, 4, 3.048]])
    assert [tuple(each.azimuth) for each in uc.load_observers(file)] == [(30, 60), (90, 120)]


def test_a_row_of_units(tmp_path):
    file = workbook(tmp_path / "a.xlsx", a=[["x", "y", "height"], ["m", None, "[ft]"], [1, 2, 10]])
    assert np.allclose(eyes(file), [[1, 2, 3.048]])


def test_several_sheets_are_ambiguous(tmp_path):
    file = workbook(tmp_path / "a.xlsx", north=[HEADER, MASTS[0]], south=[HEADER, MASTS[1]])
    with pytest.raises(uc.InputError, match=r"a.xlsx: .*`layer=`: north, south"):
        eyes(file)
    with pytest.raises(uc.InputError, match="no sheet called 'east'"):
        eyes(file, layer="east")
    assert eyes(file, layer="south") == [MASTS[1][1:]]


def test_a_formula_gives_its_saved_value_and_is_refused_with_none(tmp_path):
    file = workbook(tmp_path / "a.xlsx", a=[HEADER, ["a", 1, 2, "=C2*3"]])
    with pytest.raises(uc.InputError, match="row 2: height is a formula with no saved value"):
        eyes(file)
    rewrite(file, b"<v />", b"<v></v>")
    with pytest.raises(uc.InputError, match="no saved value"):  # XlsxWriter's placeholder.
        eyes(rewrite(file, b"<v></v>", b"<v>0</v>"))
    assert eyes(rewrite(file, b"<v>0</v>", b"<v>6</v>")) == [[1, 2, 6]]


@pytest.mark.parametrize(
    "cell, message",
    [("#DIV/0!", "'#DIV/0!'"), (datetime.date(2027, 5, 1), "'2027-05-01'"), ("1,234", "may be thousands")],
)
def test_a_cell_that_is_no_plain_number_is_named(tmp_path, cell, message):
    with pytest.raises(uc.InputError, match=f"row 3: height is .*{message}"):
        eyes(workbook(tmp_path / "a.xlsx", a=[HEADER, MASTS[1], ["a", 1, 2, cell]]))


@pytest.mark.parametrize(
    ("longitude", "latitude", "expected"),
    [
        ("6°7'30\"E", "49°37'48.6\"N", (6.125, 49.63016667)),
        ("W 0° 7,5'", "33.25° s", (-0.125, -33.25)),
        ("-0°30\u2032", "1.234N", (-0.5, 1.234)),
    ],
)
def test_degrees_with_minutes_or_a_hemisphere(tmp_path, longitude, latitude, expected):
    (observer,) = uc.load_observers(workbook(tmp_path / "a.xlsx", a=[["Lon", "Lat"], [longitude, latitude]]))
    assert observer.position == pytest.approx(expected)


@pytest.mark.parametrize("longitude", ["49°37'N", "-6°7'W", "6°75'E"])
def test_a_longitude_that_contradicts_itself_is_refused(tmp_path, longitude):
    with pytest.raises(uc.InputError, match="row 2: longitude"):
        eyes(workbook(tmp_path / "a.xlsx", a=[["Lon", "Lat"], [longitude, 5]]))


@pytest.mark.parametrize("titles", [("POINT_X", "POINT_Y"), ("xcoord", "ycoord"), ("Rechtswert", "Hochwert")])
def test_the_titles_that_gis_tools_give_coordinates(tmp_path, titles):
    assert eyes(workbook(tmp_path / "a.xlsx", a=[[*titles, "height"], [1, 2, 3]])) == [[1, 2, 3]]


def test_waypoints_from_a_receiver_stand_on_the_ground(tmp_path):
    fix = "<ele>288.4</ele><time>2026-05-01T10:00:00Z</time><name>Hide</name><sat>7</sat><hdop>1.2</hdop>"
    (tmp_path / "a.gpx").write_text(f'<gpx version="1.1"><wpt lat="51" lon="9">{fix}</wpt></gpx>')
    assert eyes(tmp_path / "a.gpx") == [[9, 51, None]]


def test_opendocument(tmp_path):
    pyogrio.raw.write(tmp_path / "a.ods", None, [np.array([1.5]), np.array([2]), np.array([6])], HEADER[1:])
    assert eyes(tmp_path / "a.ods") == [[1.5, 2, 6]]
    rewrite(tmp_path / "a.ods", b'office:value="6"', b'office:value="6" table:number-rows-spanned="2"')
    with pytest.raises(uc.InputError, match="merged across rows"):
        eyes(tmp_path / "a.ods")


@pytest.mark.parametrize("strays", [["XFD1048576"], ["Z1048576"], ["XFD1", "A2000"], ["AB7", "A900000"]])
def test_a_far_stray_value_is_refused_before_its_sheet_is_laid_out(tmp_path, monkeypatch, strays):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", a=[HEADER, *MASTS], b=[HEADER, *MASTS]))
    for cell in strays:
        book["a"][cell] = "x"
        book["b"][cell].number_format = "0.0"  # A cell that is only formatted takes no room.
    book.save(tmp_path / "a.xlsx")
    assert len(eyes(tmp_path / "a.xlsx", layer="b")) == 2
    monkeypatch.delattr(sheets, "_read_sheet")
    with pytest.raises(uc.InputError, match="sheet 'a' is past the limit"):
        eyes(tmp_path / "a.xlsx")


def test_a_far_stray_value_in_opendocument_is_refused_before_it_is_opened(tmp_path, monkeypatch):
    def with_last_cell(cell):
        path = tmp_path / f"{len(cell)}.ods"
        pyogrio.raw.write(path, None, [np.array([1.5]), np.array([2]), np.array([6])], HEADER[1:])
        gap = b'<table:table-cell table:number-columns-repeated="1000"/>'
        rows = b'<table:table-row table:number-rows-repeated="1000000">%b</table:table-row>' % gap
        rows += b"<table:table-row>%b%b</table:table-row>" % (gap, cell)
        return rewrite(path, b"</table:table>", rows + b"</table:table>")

    assert eyes(with_last_cell(b"")) == [[1.5, 2, 6]]
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    with pytest.raises(uc.InputError, match="past the limit"):
        eyes(with_last_cell(b'<table:table-cell office:value-type="float" office:value="1"/>'))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sheets, limit, 5)
    with pytest.raises(uc.InputError, match="past the limit"):
        eyes(workbook(tmp_path / "a.xlsx", a=[HEADER, *MASTS]))


def test_damage_to_a_workbook_and_to_its_sheet(tmp_path, capfd):
    file = workbook(tmp_path / "masts.xlsx", "D2:D3", a=[HEADER, *MASTS, ["Total", "=B2+B3"]])
    whole = file.read_bytes()
    sheet = tmp_path / "masts.xml"
    with zipfile.ZipFile(file) as archive:
        sheet.write_bytes(xml := archive.read("xl/worksheets/sheet2.xml"))

    def read_packed(sheet):
        file.write_bytes(whole)
        return eyes(rewrite(file, xml, sheet.read_bytes()))

    check_damage(eyes, file, capfd)
    check_damage(read_packed, sheet, capfd)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "shift_jis"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("name,x,y\n北口,1,2\n", encoding)
    with pytest.raises(uc.InputError, match=r"a.csv: this is not UTF-8.*`encoding=`"):
        eyes(tmp_path / "a.csv")
    with pytest.raises(uc.InputError, match="'chinese simplified' is not an encoding"):
        eyes(tmp_path / "a.csv", encoding="chinese simplified")
    assert read_points(tmp_path / "a.csv", uc.Scene(), None, encoding=encoding).names == ["北口"]


def points_file(path, positions, crs, layer=None, **fields):
    columns = [np.array(values) for values in fields.values()]
    kind = "Point Z" if len(positions[0]) == 3 else "Point"
    wkb = shapely.to_wkb(shapely.points(positions))
    pyogrio.raw.write(path, wkb, columns, list(fields), crs=crs, geometry_type=kind, layer=layer)
    return path


def site():
    return uc.Scene([uc.plane(400, translation=(500_000, 5_760_000, 0))], crs=UTM)


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp"])
@pytest.mark.parametrize(
    "crs, metres", [("EPSG:4326", 1), ("EPSG:3857", 1), ("+proj=utm +zone=31 +units=ft", 0.3048)]
)
def test_every_table_from_points_in_any_crs(tmp_path, name, crs, metres):
    if name == "a.geojson" and metres != 1:
        return  # GeoJSON can name only a CRS that has a code.
    truth = [500_020, 5_759_970, 30]
    position = [*pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform(*truth[:2]), 30 / metres]
    scene = site()

    def table(**fields):
        return points_file(tmp_path / f"{len(fields)}{name}", [position], crs, **fields)

    [observer] = uc.load_observers(table(height=[6.0]), crs="EPSG:28992")
    assert [*scene.positions(observer.position, observer.crs), observer.height] == pytest.approx(
        [*truth, 6], abs=0.01
    )
    assert read_points(table(), scene, None).positions[0] == pytest.approx(truth, abs=0.01)
    pairs = read_pairs(table(u=[7], v=[9]), scene, None)
    assert [*pairs.pixels[0], *pairs.positions[0]] == pytest.approx([7, 9, *truth], abs=0.01)
    height = "mounting_h" if name == "a.shp" else "mounting_height"
    cameras = table(heading=["NE"], hfov=[90], resolution=["1080p"], **{height: [4]})
    assert uc.load_cameras(cameras, scene)[0].position == pytest.approx([*truth[:2], 34], abs=0.01)


def test_geojson_in_a_scenes_own_coordinates_with_a_z_of_zero(tmp_path):
    def write(x, y):
        point = {"type": "Point", "coordinates": [x, y, 0]}
        features = [{"type": "Feature", "properties": {"height": "10 ft"}, "geometry": point}]
        (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return tmp_path / "a.geojson"

    assert uc.load_observers(write(9, 52))[0].crs == "EPSG:4326"
    assert uc.load_observers(write(9, 52), uc.Scene([uc.plane(200)]))[0].crs is None
    assert uc.load_observers(write(500_000, 5_760_000))[0].crs is None
    assert np.allclose(eyes(write(9, 52)), [[9, 52, 3.048]])
