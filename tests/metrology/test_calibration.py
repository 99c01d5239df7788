import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from fabkit.core.errors import FabkitError
from fabkit.core.grid import Grid
from fabkit.core.scan import Scan
from fabkit.core.targets import bar_target
from fabkit.formats.calibration_file import read_calibration
from fabkit.formats.scan_file import write_scan
from fabkit.metrology.calibration import Calibration
from fabkit.workflows.measure import inspect_scan, measure_pcc
from fabkit.workflows.scan_options import ScanOptions

ATTENUATION_DB = np.arange(0.0, 80, 10)
POWERS = 10 ** (-ATTENUATION_DB / 10)
DETECTORS = {
    "logarithmic, falling": lambda p: 0.6 - 0.24 * np.log10(p + 3e-5),
    "logarithmic, rising": lambda p: 2 + 0.5 * np.log10(p + 1e-3),
    "hard floor": lambda p: np.minimum(0.6 - 0.24 * np.log10(p), 1.5),
    "compressed": lambda p: 0.6 - 0.24 * np.log10(p / (1 + 0.5 * p) + 1e-4),
    "linear": lambda p: 3 * p + 0.01,
    "amplitude": np.sqrt,
}


@pytest.mark.parametrize("detector", DETECTORS)
def test_volts_and_their_table_give_the_pcc_of_the_true_intensity(tmp_path, detector):
    volts, random = DETECTORS[detector], np.random.default_rng(0)
    bars = gaussian_filter(bar_target(Grid(rows=42, columns=42, pitch_mm=1), 10.8), 1.5)
    power = (bars + 0.05) * random.gamma(3, size=bars.shape)
    power /= 1.1 * power.max()
    np.savetxt(tmp_path / "power.csv", power)
    np.savetxt(tmp_path / "volts.csv", volts(power))
    table = tmp_path / "table.csv"
    np.savetxt(table, np.c_[ATTENUATION_DB, volts(POWERS)], header="attenuation_db volts")
    truth = measure_pcc(tmp_path / "power.csv", "bars:10.8", ScanOptions(1))
    found = measure_pcc(tmp_path / "volts.csv", "bars:10.8", ScanOptions(1, calibration=table))
    assert found["pcc"] == pytest.approx(truth["pcc"], abs=0.005)


@pytest.mark.parametrize("reference", ["power.csv", "volts.csv"])
def test_a_reference_is_calibrated_only_if_it_is_in_volts_too(tmp_path, reference):
    volts = DETECTORS["logarithmic, falling"]
    power = gaussian_filter(bar_target(Grid(rows=42, columns=42, pitch_mm=1), 10.8), 2) + 0.01
    write_scan(tmp_path / "power.csv", Scan.centred(power, 1))
    write_scan(tmp_path / "volts.csv", Scan.centred(volts(power), 1))
    options = ScanOptions(calibration=Calibration.from_table(ATTENUATION_DB, volts(POWERS)))
    assert measure_pcc(tmp_path / "volts.csv", tmp_path / reference, options)["pcc"] > 0.9999


@pytest.mark.parametrize("seed", range(30))
def test_any_monotone_table_is_passed_through_and_never_turns_back(seed):
    random = np.random.default_rng(seed)
    count, sign = random.integers(2, 9), random.choice([-1, 1])
    readings = sign * np.cumsum(random.random(count) ** 3 + 1e-3)
    table = Calibration.from_table(ATTENUATION_DB[:count], readings)
    np.testing.assert_allclose(table.linear(readings), POWERS[:count], rtol=1e-5, atol=1e-12)
    sweep = np.linspace(readings[0] - sign * 0.01, readings[-1] + sign * 0.01, 500)
    assert (np.diff(table.linear(sweep)) <= 0).all()


def test_noise_at_the_floor_is_left_out_but_a_wrong_row_is_named():
    readings = np.array([0.6, 0.85, 1.1, 1.35, 1.58, 1.7, 1.695, 1.702])
    assert len(Calibration.from_table(ATTENUATION_DB, readings).reading) == 6
    readings[2] = 0.7
    with pytest.raises(FabkitError, match="between 10 and 20 dB"):
        Calibration.from_table(ATTENUATION_DB, readings)


@pytest.mark.parametrize(
    "text",
    [
        "attenuation_db,reading_v\n-,V\n0,0.6\n10,0.85\n20,1.1\n",
        "Kalibrierung\n\nLock-in (V);Attenuation (dB)\n1,1;20\n0,85;10\n0,6;0\n",
        "0 0.6\n10 0.85\n20 1.1\n",
        "power_dbm,volts\n0,0.6\n-10,0.85\n-20,1.1\n",
        "P (mW),U (V)\n1,0.6\n0.1,0.85\n0.01,1.1\n",
        "att,reading,std\n0,0.59,0.1\n0,0.61,0.1\n10,0.85,0.1\n20,1.1,0.1\n",
    ],
)
def test_tables_as_people_write_them(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    table = read_calibration(tmp_path / "table.csv")
    np.testing.assert_allclose(table.linear(np.array([0.6, 0.725, 1.1])), [1, 0.3162, 0.01], 0.01)


def test_readings_outside_the_table_are_counted_or_refused(tmp_path):
    volts = np.linspace(0.55, 1.15, 100).reshape(10, 10)
    options = ScanOptions(1, calibration=Calibration.from_table([0, 20], np.array([0.6, 1.1])))
    np.save(tmp_path / "scan.npy", volts)
    outside = ((volts < 0.6) | (volts > 1.1)).sum()
    assert inspect_scan(tmp_path / "scan.npy", options)["outside_calibration"] == outside
    np.save(tmp_path / "scan.npy", 1000 * volts)
    with pytest.raises(FabkitError, match="check its unit"):
        inspect_scan(tmp_path / "scan.npy", options)
