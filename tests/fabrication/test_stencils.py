import re
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image

import fabkit
from fabkit.core.targets import bar_target
from fabkit.workflows.kit_contents import stencil_amplitude

GRID = fabkit.Design().grid


@pytest.fixture
def stencil(sound, tmp_path):
    """Build an object, have it judged as one sound body, and return what light it passes."""

    def build(spec, **options):
        path = tmp_path / "object.stl"
        fabkit.make_fixture(spec, path, force=True, **options)
        sound(path)
        return stencil_amplitude(path, GRID)

    return build


@pytest.mark.parametrize("spec", ["digit:0", "digit:6", "digit:8", "digit:9", "text:B8%"])
def test_islands_hang_on_bridges(stencil, spec):
    assert 0.02 < stencil(spec).mean() < 0.2


@pytest.mark.parametrize(("period", "angle"), [(10.8, 0), (7, 30), (3, 90)])
def test_bars_are_the_simulations_bars(stencil, period, angle):
    difference = stencil(f"bars:{period}@{angle}") - bar_target(GRID, period, angle)
    assert np.abs(difference).max() < 0.2


def test_a_picture_is_neither_mirrored_nor_turned(stencil, tmp_path):
    picture = np.zeros((160, 160), np.uint8)
    picture[20:140, 30:50] = picture[20:40, 30:130] = picture[70:90, 30:90] = 255
    Image.fromarray(picture).save(tmp_path / "F.png")
    found = stencil(f"image:{tmp_path / 'F.png'}")
    assert np.abs(found - np.pad(picture, 40) / 255).sum() < 0.01 * found.sum()


def test_openings_that_touch_at_corners_are_bridged(stencil, tmp_path):
    squares = [shapely.box(x, y, x + 6, y + 6) for x, y in ((0, 6), (6, 0), (0, -6), (-6, 0))]
    (tmp_path / "squares.wkt").write_text(shapely.MultiPolygon(squares).wkt)
    area = stencil(f"outline:{tmp_path / 'squares.wkt'}").sum() * GRID.pitch_mm**2
    assert area == pytest.approx(144, rel=0.03)


def test_mnist_digits_come_from_the_test_set(stencil, test_data):
    from fabkit.core.targets import place_images
    from fabkit.formats.objects import read_mnist

    for index in (3, 61):  # a 0 and an 8
        digit = place_images(read_mnist(test_data / "mnist", test=True)[index], GRID, 48)
        found = stencil(f"mnist:{index}", data=test_data / "mnist")
        assert np.corrcoef(found.ravel(), digit.ravel())[0, 1] > 0.9


def test_the_foil_is_drawn_at_full_size_and_covers_the_rim(tmp_path):
    (tmp_path / "box.wkt").write_text(shapely.box(2, 5, 12, 9).wkt)
    made = fabkit.make_fixture(f"outline:{tmp_path / 'box.wkt'}", tmp_path / "box.stl")
    svg = ElementTree.parse(tmp_path / "box.svg").getroot()
    assert svg.get("width") == svg.get("viewBox").split()[2] + "mm"
    loops = [
        np.array(re.findall(r"-?[\d.]+", loop), float).reshape(-1, 2)
        for loop in svg[1].get("d").split("Z")[:-1]
    ]
    boxes = [[*loop.min(0), *loop.max(0)] for loop in loops]
    assert [2, -9, 12, -5] in boxes  # y runs down in SVG
    assert tuple(np.ptp(loops[0], axis=0)) == made.plate_mm


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("bars:0.6", "too fine to print"),
        ("bars:40", "the aperture is 72 x 72 mm"),
        ("bars:wide", "write bars:PERIOD"),
        ("digit:12", "write one of"),
        ("text:设", "the font has no"),
        ("image:missing.png", "missing.png"),
    ],
)
def test_objects_that_cannot_be_made_are_refused(tmp_path, spec, cause):
    with pytest.raises(fabkit.FabkitError, match=cause):
        fabkit.make_fixture(spec, tmp_path / "object.stl")
    assert not any(tmp_path.iterdir())
