"""A model of one building: its ground, how it stands on other ground, and its instances' ids."""

import ezdxf
import numpy as np
import pytest
from ifc_files import Ifc

import umbracast as uc
from umbracast.io.models import batching

pytest.importorskip("ifcopenshell")


def house(ifc):
    """It has footings 1.5 m deep, and a patio."""
    for x in 0, 9:
        ifc.element("Footing", f"footing{x}", ifc.box((x, 0, -1.5), (x + 1, 8, 0)))
    ifc.element("Wall", "walls", ifc.box((0, 0, 0), (10, 8, 6)))
    ifc.element("Slab", "patio", ifc.box((0, 8, -0.1), (10, 14, 0.05)))
    return ifc


def test_with_no_land_the_ground_is_at_the_projects_zero(tmp_path):
    scene = uc.load(house(Ifc(lonlat=(6, 50), elevation=290)).write(tmp_path / "house.ifc"))
    assert uc.find_ground(scene).heights([(-30, 0), (5, 12)]) == pytest.approx([290, 290.05])
    scene.meshes[0].material.color, scene.items[0].note = "red", "mine"
    uc.save_scene(scene, tmp_path / "scene.toml")
    assert uc.find_ground(uc.load(tmp_path / "scene.toml")).level == pytest.approx(290)


def test_land_that_the_file_does_not_declare_is_still_found(tmp_path):
    ifc = house(Ifc())
    ifc.element("BuildingElementProxy", "plot", ifc.box((-40, -40, -1), (40, 40, -0.6)))
    ground = uc.find_ground(uc.load(ifc.write(tmp_path / "house.ifc")))
    assert not ground.is_assumed and ground.heights([(-30, 0)]) == pytest.approx([-0.6])


def test_it_stands_on_a_slope_as_a_whole(tmp_path):
    model = uc.load_model(house(Ifc()).write(tmp_path / "house.ifc"), at=(6, 50))
    corners = [(x, y, 100 + y / 10) for x, y in [(-50, -50), (50, -50), (50, 50), (-50, 50)]]
    scene = uc.Scene([uc.Mesh(corners, [(0, 1, 2), (0, 2, 3)], is_ground=True, crs=model.crs), model])
    np.testing.assert_allclose(scene.layer_bounds()[model][:, 2], (99.2, 106.7), atol=1e-4)


def test_instances_report_their_ids(tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "_MIN_INSTANCED_TRIANGLES", 1)
    ifc = Ifc()
    shared = ifc.shared(ifc.box((0, 0, 0), (1, 1, 1)))
    for index in range(3):
        ifc.element("Column", f"c{index}", representations=[shared], at=(5 * index, 0, 0))
    scene = uc.load(ifc.write(tmp_path / "posts.ifc"), opaque="c1")
    hits = uc.first_hit(scene, [(x, 0.5, 9) for x in (0.5, 5.5, 10.5)], (0, 0, -1))
    assert [name[:2] for name in hits.ids] == ["c0", "c1", "c2"]


def test_a_note_that_was_changed_is_saved(tmp_path):
    scene = uc.load(house(Ifc()).write(tmp_path / "house.ifc"))
    scene.items[0].note = "checked"
    uc.save_scene(scene, tmp_path / "scene.toml")
    assert uc.load(tmp_path / "scene.toml").items[0].note == "checked"


@pytest.mark.parametrize("code", [1, 4])
def test_a_drawing_in_metres_that_kept_its_templates_unit_is_asked_about(tmp_path, code):
    document = ezdxf.new(units=code)
    document.modelspace().add_3dface([(0, 0, 0), (200, 0, 0), (200, 0, 20), (0, 0, 20)])
    document.saveas(tmp_path / "plan.dxf")
    scene = uc.load(tmp_path / "plan.dxf")
    with pytest.raises(uc.InputError, match="too small for buildings"):
        uc.SunStudy(scene, "2027-03-21", site=uc.Site(50, 6))
