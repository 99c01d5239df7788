"""Files as labs save them, against the picture that they were made from."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan
from fabkit.formats.scan_file import write_scan
from fabkit.metrology.correlation import pearson
from fabkit.workflows.scan import load_scan, read_scan
from fabkit.workflows.scan_options import ScanOptions

X, Y = np.arange(-11.0, 13), 0.5 * np.arange(14, -16, -1)


def picture(x, y):
    """Chiral, and smooth at these steps."""
    return (
        0.02
        + np.exp(-((x - 3) ** 2 / 14 + (y - 2) ** 2 / 5))
        + 0.5 * np.exp(-((x + 5) ** 2 + (y + 1) ** 2) / 8)
    )


TRUTH = picture(X, Y[:, None])


def path_of_stage(fast="x", serpentine=True, descending=False):
    x, y = np.meshgrid(X[:: -1 if descending else 1], Y[:: 1 if descending else -1])
    x, y = (x, y) if fast == "x" else (x.T.copy(), y.T.copy())
    for axis in (x, y) if serpentine else ():
        axis[1::2] = axis[1::2, ::-1].copy()
    return x.ravel(), y.ravel()


x, y = path_of_stage()
v = picture(x, y)
FORWARD = np.repeat(1 - 2 * (np.arange(len(Y)) % 2), len(X))
NOISE = np.random.default_rng(0).normal(size=(3, len(v)))


@pytest.fixture
def saved(tmp_path):
    def save(heading, *columns, separator=","):
        path = tmp_path / "scan.csv"
        np.savetxt(path, np.column_stack(columns), "%.9g", separator, header=heading, comments="")
        return path

    return save


def assert_true_picture(scan, place=1e-6):
    np.testing.assert_allclose(scan.values, TRUTH, rtol=1e-5)
    np.testing.assert_allclose(scan.x_mm, X, atol=place)
    np.testing.assert_allclose(scan.y_mm, Y, atol=place)


@pytest.mark.parametrize("fast", "xy")
@pytest.mark.parametrize("serpentine", [False, True])
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("heading", ["", "x,y,value"])
def test_any_order_gives_the_same_picture(saved, fast, serpentine, descending, heading):
    x, y = path_of_stage(fast, serpentine, descending)
    loaded = load_scan(saved(heading, x, y, picture(x, y)))
    assert_true_picture(loaded.scan)
    assert (loaded.readings.raster.fast_axis, loaded.readings.raster.serpentine) == (
        fast,
        serpentine,
    )
    assert not loaded.scan.warnings


SHUFFLE = np.random.default_rng(0).permutation(len(v))
TABLES = {
    "metres": ("X [m],Y [m],Signal [V]", x / 1e3, y / 1e3, v),
    "microns, y first": ("y (um),x (um),R", y * 1e3, x * 1e3, v),
    "dBm": ("x_mm,y_mm,P (dBm)", x, y, 10 * np.log10(v)),
    "lock-in X, Y": ("x,y,X,Y", x, y, v * np.cos(2), v * np.sin(2)),
    "lock-in first": ("X (V),Y (V),x pos,y pos", v * np.cos(2), v * np.sin(2), x, y),
    "R, theta": ("x,y,R (V),theta (deg)", x, y, v, 30 + NOISE[0]),
    "all four": ("x,y,li_x,li_y,r,theta", x, y, 0.6 * v, 0.8 * v, v, 53 + NOISE[0]),
    "field": ("x,y,re,im", x, y, v**0.5 * np.cos(x), v**0.5 * np.sin(x)),
    "Vx, Vy": ("x,y,Vx,Vy", x, y, 0.6 * v, -0.8 * v),
    "set and reached": (
        "x_set,y_set,x_read,y_read,U",
        x,
        y,
        x + NOISE[0] / 99,
        y + NOISE[1] / 99,
        v,
    ),
    "beam along y": ("x,y,z,P", x, 0 * x + 3, y, v),
    "unit above": ("Units: dBm\nx,y,value", x, y, 10 * np.log10(v)),
    "heading too short": ("x (cm),y (cm),signal", x / 10, y / 10, v, 0 * v),
    "spaced heading": ("X pos (um) Y pos (um) Signal (dBm)", x * 1e3, y * 1e3, 10 * np.log10(v)),
    "parked first": ("x,y,v", np.append(30.5, x), np.append(-40, y), np.append(0.3, v)),
    "z as the reading": ("x,y,z", x, y, v),
    "bookkeeping": (
        "i,time,x,y,z,temp,ch0",
        range(len(v)),
        np.arange(len(v)) * 0.3,
        x,
        y,
        0 * x + 5,
        20 + NOISE[0],
        v,
    ),
    "running number, no heading": ("", range(len(v)), x, y, v),
    "negative-going": ("x,y,v", x, y, -v),
    "shuffled": ("", x[SHUFFLE], y[SHUFFLE], v[SHUFFLE]),
    "each point twice": ("x,y,v", x.repeat(2), y.repeat(2), np.outer(v, [0.9, 1.1]).ravel()),
    "decibels twice": (
        "x,y,dB",
        x.repeat(2),
        y.repeat(2),
        10 * np.log10(np.outer(v, [0.2, 1.8]).ravel()),
    ),
    "whole scan twice": (
        "x,y,v",
        np.tile(x, 2),
        np.tile(y, 2),
        np.append(v, v) + 0.002 * np.append(NOISE[0], -NOISE[0]),
    ),
    "PyMeasure": (
        "#Procedure: <Scan>\n#Parameters:\n#\tStep: 1 mm\n#Data:\n"
        "X Position (mm),Y Position (mm),Voltage (V)",
        x,
        y,
        v,
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_columns_and_units_are_recognised(saved, kind):
    assert_true_picture(read_scan(saved(*TABLES[kind])))


@pytest.mark.parametrize(
    ("jitter", "backlash", "digits"),
    [(0.02, 0, 6), (0.1, 0, 6), (0.08, 0, 1), (0, 0.3, 6), (0.03, 0.5, 3), (0.01, 0.9, 3)],
)
def test_jitter_and_backlash_in_positions_are_tolerated(saved, jitter, backlash, digits):
    moved = (x + jitter * NOISE[0] + backlash / 2 * FORWARD).round(digits)
    assert_true_picture(read_scan(saved("x,y,v", moved, y + jitter / 2 * NOISE[1], v)), 0.06)


def test_labview_with_decimal_commas(tmp_path):
    rows = "".join(
        f"\t{a:.4f}\t{b:.4f}\t{c:.8f}\n" for a, b, c in zip(x / 10, y / 10, v, strict=True)
    )
    head = "LabVIEW Measurement\t\nDecimal_Separator\t,\n***End_of_Header***\t\n\t\n"
    head += "Channels\t3\t\t\t\nSamples\t720\t720\t720\t\n"
    head += "Y_Unit_Label\tcm\tcm\tVolts\t\nDelta_X\t1,0\t1,0\t1,0\t\n***End_of_Header***\t\t\t\t\n"
    head += "X_Value\tUntitled\tUntitled 1\tUntitled 2\tComment\n"
    (tmp_path / "a.lvm").write_text(head + rows.replace(".", ","))
    assert_true_picture(read_scan(tmp_path / "a.lvm"))


def _hdf5(path):
    with h5py.File(path, "w") as file:
        file["scan/x"], file["scan/y"], file["scan/data"] = X / 1e3, Y / 1e3, TRUTH
        file["scan/x"].attrs["units"] = file["scan/y"].attrs["units"] = "m"


LABELLED = pd.DataFrame(TRUTH, Y, X)
FILES = {
    "labels.csv": LABELLED[::-1].to_csv,
    "corner.csv": lambda path: LABELLED.T.to_csv(path, index_label="x\\y (mm)"),
    "labels.xlsx": lambda path: LABELLED.to_excel(path, index_label="y/x"),
    "zero corner.txt": lambda path: np.savetxt(path, np.block([[0, X], [Y[:, None], TRUTH]])),
    "long.xlsx": lambda path: pd.DataFrame({"x": x, "y": y, "P": v}).to_excel(path),
    "long.npy": lambda path: np.save(path, np.column_stack([x, y, v])),
    "records.npy": lambda path: np.save(path, np.rec.fromarrays([v, x, y], names="v,x,y")),
    "vectors.npz": lambda path: np.savez(path, x=x, y=y, signal=v, gain=3),
    "axes.npz": lambda path: np.savez(path, x_mm=X, y_mm=Y[::-1], scan=TRUTH[::-1].T),
    "field.npz": lambda path: np.savez(path, x=X, y=Y, E=TRUTH**0.5 * np.exp(1j * X)),
    "mesh.mat": lambda path: scipy.io.savemat(
        path, {"X": X + 0 * TRUTH, "Y": Y[:, None] + 0 * TRUTH, "Z": TRUTH}
    ),
    "units.h5": _hdf5,
    "struct.mat": lambda path: scipy.io.savemat(path, {"s": {"xpos": X, "ypos": Y, "R": TRUTH}}),
    "lock-in.npz": lambda path: np.savez(path, x=X, y=Y, X=0.6 * TRUTH, Y=0.8 * TRUTH),
}


@pytest.mark.parametrize("name", FILES)
def test_matrices_and_arrays_carry_their_positions(tmp_path, name):
    FILES[name](tmp_path / name)
    assert_true_picture(read_scan(tmp_path / name))


def test_a_bare_matrix_needs_its_step_and_is_centred(saved):
    with pytest.raises(FabkitError, match="--step"):
        read_scan(saved("", TRUTH))
    scan = read_scan(saved("", TRUTH), ScanOptions(step_mm=2, step_y_mm=0.5))
    np.testing.assert_allclose(scan.values, TRUTH, rtol=1e-6)
    assert (scan.x_mm[0], scan.y_mm[0]) == (-23, 7.25)


@pytest.mark.parametrize(
    "stored",
    [
        np.c_[range(len(Y)), TRUTH],
        np.c_[Y, TRUTH][::-1],
        np.r_[[X], TRUTH],
        np.r_[[X], TRUTH][:, ::-1],
    ],
    ids=["index", "y rising", "x rising", "x falling"],
)
def test_labels_along_one_side_are_not_readings(saved, stored):
    scan = read_scan(saved("", stored), ScanOptions(step_mm=1))
    np.testing.assert_allclose(scan.values, TRUTH, rtol=1e-6)


@pytest.mark.parametrize("unmeasured", [np.s_[:70], np.s_[500:], np.s_[96:130]])
def test_empty_rows_of_an_aborted_matrix_keep_it_centred(tmp_path, unmeasured):
    values = TRUTH.copy()
    values.ravel()[unmeasured] = np.nan
    pd.DataFrame(values).to_csv(tmp_path / "scan.csv", header=False, index=False)
    np.testing.assert_allclose(read_scan(tmp_path / "scan.csv", ScanOptions(1)).values, values)


def test_a_matrix_stored_as_it_was_scanned_is_turned_round(saved):
    stored = TRUTH.copy()
    stored[1::2] = TRUTH[1::2, ::-1]
    np.testing.assert_allclose(
        read_scan(saved("", stored), ScanOptions(step_mm=1)).values, TRUTH, rtol=1e-6
    )


@pytest.mark.parametrize("heading", ["x,y,v,z", "x,y,v"])
def test_planes_are_never_averaged_unasked(saved, heading):
    columns = (
        np.tile(x, 2),
        np.tile(y, 2),
        np.append(picture(x / 1.3, y / 1.3), v),
        np.repeat([9, 5], len(v)),
    )
    path = saved(heading, *columns[: heading.count(",") + 1])
    with pytest.raises(FabkitError, match=r"2 planes.*--plane"):
        read_scan(path)
    assert_true_picture(read_scan(path, ScanOptions(plane="2")))
    assert "2 planes" in load_scan(path, guessing=True).scan.warnings[0]


@pytest.mark.parametrize(
    ("table", "flag", "options"),
    [
        (("x,y,a,b", x, y, NOISE[0], v), "--value", ScanOptions(value="b")),
        (("x,y,v", x / 1e3, y / 1e3, v), "--xy-unit m", ScanOptions(xy_unit="m")),
        (("x,y,v", x * 1e3, y * 1e3, v), "--xy-unit um", ScanOptions(xy_unit="um")),
        (("x,y,p", x, y, 10 * np.log10(v) - 30), "--quantity db", ScanOptions(quantity="db")),
    ],
)
def test_an_ambiguity_names_the_flag_that_settles_it(saved, table, flag, options):
    with pytest.raises(FabkitError, match=flag):
        read_scan(saved(*table))
    scan = read_scan(saved(*table), options)
    assert pearson(scan.values, TRUTH) > 1 - 1e-9
    assert scan.step_x_mm == pytest.approx(1)


@pytest.mark.parametrize("ending", ["cut", "zero readings", "zero rows", "placeholders"])
def test_the_rest_of_an_aborted_scan_is_masked(saved, ending):
    done = np.arange(len(v)) < 20 * len(X) + 7
    table = {
        "cut": (x[done], y[done], v[done]),
        "zero readings": (x, y, v * done),
        "placeholders": (x, y, np.where(done, v, -999)),
        "zero rows": (x * done, y * done, v * done),
    }
    scan = read_scan(saved("x,y,v", *table[ending]))
    assert scan.measured.sum() == done.sum()
    np.testing.assert_allclose(
        scan.values[scan.measured], picture(*scan.points_mm)[scan.measured], rtol=1e-6
    )
    assert scan.warnings


def test_spikes_and_dropouts_are_masked_and_clipping_is_counted(saved):
    faulty = v + 0.005 * NOISE[0]
    faulty[[40, 300, 301]], faulty[np.argmax(v) + 1] = [50, 9, 9], 0
    loaded = load_scan(saved("x,y,v", x, y, faulty))
    assert (loaded.spikes, loaded.dropouts, loaded.missing) == (3, 1, 0)
    assert pearson(loaded.scan.values, TRUTH) > 0.999
    assert (
        np.nanmax(read_scan(saved("x,y,v", x, y, faulty), ScanOptions(keep_outliers=True)).values)
        == 50
    )
    assert load_scan(saved("x,y,v", x, y, np.minimum(v, 0.7))).clipped == (v >= 0.7).sum()


@pytest.mark.parametrize(("fault", "value"), [(np.s_[345:351], 30), (np.s_[240:264], 0)])
def test_a_burst_of_spikes_and_a_line_of_zeros_are_masked_whole(saved, fault, value):
    readings = v + 0.1 + 0.005 * NOISE[0]
    readings[fault] = value
    scan = read_scan(saved("x,y,v", x, y, readings))
    assert (~scan.measured).sum() == len(readings[fault])
    assert pearson(scan.values, TRUTH) > 0.999


@pytest.mark.parametrize("seed", range(20))
def test_speckle_counts_and_sharp_tilted_edges_are_left_as_they_are(saved, seed):
    random = np.random.default_rng(seed)
    bars = (np.cos(0.8 * x + random.uniform(-0.3, 0.3) * y) > 0) & (abs(y) < 5) & (abs(x) < 10)
    readings = [v * random.exponential(size=len(v)), random.poisson(60 * v), bars, v + NOISE[0] / 9]
    assert not read_scan(saved("x,y,v", x, y, readings[seed % 4])).warnings


@pytest.mark.parametrize("ending", [b"0,7,3.5e-", b"\0" * 99])
def test_what_a_crash_leaves_at_the_end_is_not_a_reading(saved, ending):
    path = saved("x,y,v", x, y, v)
    path.write_bytes(path.read_bytes() + ending)
    assert_true_picture(read_scan(path))


@pytest.mark.parametrize("fast", "xy")
@pytest.mark.parametrize("lag", [0.3, -0.8, 2.4])
def test_lag_is_measured_and_no_value_is_interpolated(saved, fast, lag):
    x, y = path_of_stage(fast)
    line, step = (np.rint(2 * y), 1) if fast == "x" else (x, 0.5)
    behind = lag * step / 2 * (1 - 2 * (line % 2))
    readings = picture(x - behind * (fast == "x"), y - behind * (fast == "y")) + 0.005 * NOISE[0]
    loaded = load_scan(saved("x,y,v", x, y, readings))
    assert abs(loaded.lag_mm) == pytest.approx(abs(lag) * step, abs=0.06 * step)
    assert np.std(loaded.scan.values - picture(*loaded.scan.points_mm)) < 0.006
    np.testing.assert_allclose(np.sort(loaded.scan.values, None), np.sort(readings), rtol=1e-6)
    by_hand = read_scan(
        saved("x,y,v", x, y, readings), ScanOptions(lag_mm=loaded.lag_mm, transpose=True, flip="xy")
    )
    u, w = by_hand.points_mm
    assert np.std(by_hand.values - picture(-w, -u)) < 0.006


def test_dark_drift_and_flat_field_are_taken_out(saved, tmp_path):
    beam, elapsed = np.exp(-(x**2 + y**2) / 400), np.linspace(0, 1, len(v))
    flat = saved("x,y,v", x, y, 3 * beam + 0.2).rename(tmp_path / "flat.csv")
    path = saved("x,y,v", x, y, v * beam * (1 - 0.2 * elapsed) + 0.2 + 0.1 * elapsed)
    assert_true_picture(read_scan(path, ScanOptions(dark=0.2, dark_end=0.3, drift=0.8, flat=flat)))


@pytest.mark.parametrize("far", [1e9, 1e300])
def test_a_stray_position_is_refused_before_the_grid_is_made(saved, far):
    with pytest.raises(FabkitError, match="position"):
        read_scan(saved("x,y,v", np.append(x, far), np.append(y, far), np.append(v, 1)))


@pytest.mark.parametrize(
    ("top", "newline", "end", "encoding"),
    [
        ("", "\n", "", "utf-8"),
        ('Größe "5 in\n\n', "\r\n", "", "utf-8-sig"),
        ("Größe\n", "\n", "", "cp1252"),
        ("", "\n", "", "utf-16"),
        ("a\rb\n", "\n", ",1,1\n", "utf-8"),
        ("", "\n", "\n,1,1\n# done\n", "utf-8"),
        ("", "\n", "0,7,3.5e-", "utf-8"),
    ],
)
def test_a_large_file_reads_as_a_small_one(saved, monkeypatch, top, newline, end, encoding):
    path = saved("x,y,v", x, y, v)
    path.write_text(top + path.read_text() + end, encoding, newline=newline)
    small = read_scan(path)
    monkeypatch.setattr("fabkit.formats.table.LARGE_BYTES", 700)
    monkeypatch.setattr("fabkit.metrology.gridding.SAMPLED", 60)
    monkeypatch.setattr("fabkit.metrology.gridding.POINTS_IN_CACHE", 50)
    assert_true_picture(large := read_scan(path))
    assert large.steps == small.steps


def test_a_large_file_names_the_line_of_a_bad_row(saved, monkeypatch):
    monkeypatch.setattr("fabkit.formats.table.LARGE_BYTES", 700)
    path = saved("x,y,v", x, y, v)
    path.write_text(path.read_text() + "\n,1,1\n")
    assert f"from line {len(v) + 3}" in read_scan(path).warnings[0]


def test_a_written_scan_reads_back_as_simulated(tmp_path):
    write_scan(tmp_path / "s.csv", Scan(TRUTH, X, Y, simulated=True), "1,2,3\n=1,=SUM(A1)")
    scan = read_scan(tmp_path / "s.csv")
    assert_true_picture(scan)
    assert scan.simulated
    assert ",=" not in (tmp_path / "s.csv").read_text()
    with pytest.raises(FabkitError, match="--force"):
        write_scan(tmp_path / "s.csv", scan)


@pytest.mark.parametrize("stray", [(3000, 3000), (0.5, 9999)])
def test_a_far_stray_position_does_not_collapse_the_scan(saved, stray):
    columns = (
        np.insert(*pair, new)
        for pair, new in zip(((x, 99), (y, 99), (v, 99)), (*stray, 1), strict=True)
    )
    with pytest.raises(FabkitError, match="stray position"):
        read_scan(saved("x,y,v", *columns))


def test_a_dark_scan_stands_for_its_mean(saved, tmp_path):
    dark = saved("x,y,v", x, y, 0.2 + 0.01 * FORWARD).rename(tmp_path / "dark.csv")
    assert_true_picture(read_scan(saved("x,y,v", x, y, v + 0.2), ScanOptions(dark=dark)))
    in_millivolts = saved("x,y,v [mV]", x, y, 1000 * v)
    with pytest.raises(FabkitError, match=r"in mv.*dark\.csv in v"):
        read_scan(in_millivolts, ScanOptions(dark=dark))


def test_a_scan_in_memory_reads_like_its_file():
    frame = pd.DataFrame({"note": "a", "x_um": 1000 * x, "y_um": 1000 * y, "power": v})
    assert_true_picture(scan := read_scan(frame))
    assert_true_picture(read_scan({"x": X, "y": Y, "power": TRUTH}))
    np.testing.assert_array_equal(read_scan(TRUTH, ScanOptions(step_mm=1)).values, TRUTH)
    np.testing.assert_allclose(read_scan(scan, ScanOptions(flip="x")).values, TRUTH[:, ::-1])
    with pytest.raises(FabkitError, match="takes only"):
        read_scan(scan, ScanOptions(dark=1))
    with pytest.raises(FabkitError, match="neither a file's name nor numbers"):
        read_scan(["a.csv", "b.csv"])


def test_a_height_map_with_too_few_rows_for_its_header_is_doubted(tmp_path):
    header = "Width: 24 um\nHeight: 30 um\nValue units: um"
    np.savetxt(path := tmp_path / "map.txt", TRUTH, header=header)
    assert read_scan(path).step_y_mm == pytest.approx(0.001)
    np.savetxt(path, TRUTH[:15], header=header)
    with pytest.raises(FabkitError, match="cut short; pass --step"):
        read_scan(path)
