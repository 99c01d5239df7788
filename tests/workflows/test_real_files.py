"""Other people's files, against the readings that their own software gives."""

import json

import numpy as np
import pytest

from fabkit.formats.arrays import read_array
from fabkit.workflows.scan import read_scan
from fabkit.workflows.scan_options import ScanOptions

SCANS = {
    "thz_serpentine_dbm.csv": (10, 10, 1, 1, -42.214695, -3.746, -52.269001),
    "kband_nearfield_complex.txt": (25, 25, 5.8333, 5.8333, 0.852685, 0, 11.6667),
    "qcodes_gate_sweep.dat": (85, 84, 0.7059, 0.7143, 5.77669e6, 26.4706, -13.5714),
}
SURFACES = {
    "zygo_metropro.dat": (
        425,
        432,
        47241,
        117.924,
        {"peak_to_valley": 0.3307, "height_rms": 0.044591},
    ),
    "sensofar_nested.x3p": (918, 256, 25292, 2.58, {"height_min": -79.473, "height_max": 52.499}),
    "gwyddion_export.txt": (
        256,
        256,
        0,
        0.0390625,
        {"height_min": -0.16861, "height_max": 0.24022},
    ),
}


@pytest.mark.parametrize("name", SCANS)
def test_scans_give_their_grid_and_peak(fabkit_cli, test_data, name):
    found = json.loads(fabkit_cli("inspect", test_data / "measured" / name, "--json").out)
    keys = "nx", "ny", "step_x_mm", "step_y_mm", "peak_reading", "peak_x_mm", "peak_y_mm"
    assert [found[key] for key in keys] == pytest.approx(SCANS[name], abs=1e-4)
    assert found["missing"] == found["spikes"] == found["dropouts"] == 0


@pytest.mark.parametrize("name", SURFACES)
def test_height_maps_give_their_size_and_range(fabkit_cli, test_data, name):
    found = json.loads(fabkit_cli("surface", test_data / "measured" / name, "--json").out)
    *counts, step_um, heights_um = SURFACES[name]
    assert [found[key] for key in ("nx", "ny", "missing")] == counts
    assert 1e3 * found["step_x_mm"] == pytest.approx(step_um, rel=1e-5)
    assert {key: found[f"{key}_um"] for key in heights_um} == pytest.approx(heights_um, rel=1e-4)


def test_decibels_are_linear_and_a_frequency_can_be_chosen(test_data):
    scan = read_scan(test_data / "measured/thz_serpentine_dbm.csv")
    assert scan.values.max() == pytest.approx(10**-4.2214695)
    path = test_data / "measured/kband_nearfield_complex.txt"
    assert read_scan(path, ScanOptions(value="18e9")).values.max() == pytest.approx(
        0.852685**2, 1e-5
    )


def test_a_time_series_is_called_not_a_scan(fabkit_cli, test_data):
    result = fabkit_cli("inspect", test_data / "measured/labview_time_series.lvm")
    assert result.code == 1
    assert "not a 2-D scan: its 10 rows" in result.err


def test_a_layer_trained_elsewhere_reads_as_numpy_reads_it(test_data):
    path = test_data / "measured/d2nn_phase_rad.csv"
    np.testing.assert_allclose(read_array(path), np.loadtxt(path, delimiter=","), rtol=1e-12)
