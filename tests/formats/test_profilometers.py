import zipfile

import numpy as np
import pytest

from fabkit.core.errors import FabkitError
from fabkit.workflows.surface import read_surface

MICRONS = np.random.default_rng(0).uniform(-50, 900, (5, 7)).round(2)
MICRONS[1, 2] = np.nan


def rows(scale=1, separator=",", quote="", hole="nan"):
    cells = [[hole if v != v else f"{v * scale:.8g}" for v in row] for row in MICRONS]
    return "".join(separator.join(quote + cell + quote for cell in row) + "\n" for row in cells)


KEYENCE = (
    '"Measured date","2024/03/05 10:12:31"\n"Model","VR-3200"\n"Data type","ImageDataCsv"\n'
    '"XY Calibration","25.000","µm"\n"Output image data","Height"\n"Horizontal","7"\n'
    '"Vertical","5"\n"Minimum value","-0.05"\n"Unit","mm"\n"Reference data name",""\n\n"Height"\n'
) + rows(1e-3, quote='"', hole="")
TEXTS = {
    "Keyence": KEYENCE,
    "Keyence in German": KEYENCE.replace('","', '";"').replace(".", ","),
    "Gwyddion": "# Channel: Z\n# Width: 175.0 µm\n# Height: 125.0 µm\n# Value units: m\n"
    + rows(1e-6, "\t"),
    "points": "x [um],y [um],z [um]\n"
    + "".join(f"{25 * c},{-25 * r},{v}\n" for (r, c), v in np.ndenumerate(MICRONS)),
}


def assert_the_map(path):
    surface = read_surface(path)
    np.testing.assert_allclose(1e3 * surface.values, MICRONS, atol=1e-6)
    assert (surface.step_x_mm, surface.step_y_mm) == pytest.approx((0.025, 0.025))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("kind", TEXTS)
def test_text_exports_carry_their_step_and_unit(tmp_path, kind, encoding):
    (tmp_path / "map.csv").write_text(TEXTS[kind], encoding)
    assert_the_map(tmp_path / "map.csv")


def test_x3p_has_its_first_row_at_the_bottom(tmp_path):
    axes = "".join(
        f"<{a}><AxisType>I</AxisType><Increment>25e-6</Increment></{a}>" for a in ("CX", "CY")
    )
    with zipfile.ZipFile(tmp_path / "map.x3p", "w") as archive:
        archive.writestr(
            "main.xml",
            f"<ISO5436_2>{axes}<CZ><DataType>D</DataType></CZ><SizeX>7</SizeX><SizeY>5</SizeY>"
            "<PointDataLink>bindata/data.bin</PointDataLink></ISO5436_2>",
        )
        archive.writestr("bindata/data.bin", (1e-6 * MICRONS[::-1]).tobytes())
    assert_the_map(tmp_path / "map.x3p")


def test_other_makers_files_go_through_surfacetopography(tmp_path):
    library = pytest.importorskip("SurfaceTopography", reason="needs the `surfaces` extra")
    heights = np.ma.masked_invalid(MICRONS.T)
    library.Topography(heights, (175, 125), unit="µm").to_gwy(str(tmp_path / "map.gwy"))
    assert_the_map(tmp_path / "map.gwy")


@pytest.mark.parametrize(
    ("name", "content"), [("a.dat", b"\x88\x1b\x03\x6f\0\1"), ("a.x3p", b"PK")]
)
def test_a_file_cut_short_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FabkitError, match=f"{name}: damaged"):
        read_surface(tmp_path / name)
