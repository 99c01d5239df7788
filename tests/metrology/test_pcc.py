import numpy as np
import pytest
from scipy import ndimage, stats

from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan
from fabkit.metrology.correlation import SlidingPearson, pearson
from fabkit.metrology.pcc import TURNS, scan_pcc
from fabkit.metrology.reference import Reference
from fabkit.workflows.scan import read_scan
from fabkit.workflows.scan_options import ScanOptions

PITCH = 0.25
LETTER_F = np.zeros((168, 168))
LETTER_F[30:140, 45:65] = LETTER_F[30:50, 45:125] = LETTER_F[78:96, 45:105] = 1
REFERENCE = Reference.of_object(LETTER_F, PITCH)


def image(shift=(0, 0), blur_mm=1.2, turn_deg=0):
    """Made with SciPy alone, as 42 x 42 means of 4 x 4 pixels."""
    picture = ndimage.gaussian_filter(LETTER_F, blur_mm / PITCH)
    picture = ndimage.rotate(picture, turn_deg, reshape=False, order=1)
    picture = ndimage.shift(picture, (-shift[1] / PITCH, shift[0] / PITCH), order=1)
    return picture.reshape(42, 4, 42, 4).mean((1, 3))


def test_pearson_is_scipys_over_the_known_points():
    a, b = np.random.default_rng(0).random((2, 9, 7))
    a[2, 3] = b[5, 1] = np.nan
    known = np.isfinite(a + b)
    assert pearson(1e-12 * a, b + 1e3) == pytest.approx(stats.pearsonr(a[known], b[known])[0])
    assert np.isnan(pearson(np.full((9, 7), 0.1), b))


@pytest.mark.parametrize("holes", [0, 0.1])
def test_sliding_correlation_equals_the_direct_one_at_every_place(holes):
    random = np.random.default_rng(0)
    field, *windows = (random.random(shape) for shape in ((11, 14), (6, 8), (6, 8)))
    for values in (field, windows[1]):
        values[random.random(values.shape) < holes] = np.nan
    sliding = SlidingPearson(field)
    for window in windows:
        for (row, column), score in np.ndenumerate(sliding.scores(window)[0]):
            assert score == pytest.approx(pearson(field[row:, column:][:6, :8], window))


def test_pcc_as_placed_uses_raw_values_and_the_detectors_aperture():
    values = image() * np.random.default_rng(0).exponential(size=(42, 42))
    values[35:] = np.nan
    seen = LETTER_F.reshape(42, 4, 42, 4)[:, 1:3, :, 1:3].mean((1, 3))
    result = scan_pcc(Scan.centred(values, 1), REFERENCE)
    assert result.pcc == pytest.approx(np.corrcoef(values[:35].ravel(), seen[:35].ravel())[0, 1])
    assert result.points == 35 * 42


@pytest.mark.parametrize("seed", range(25))
def test_known_shifts_come_back_within_a_tenth_of_a_step(seed):
    random = np.random.default_rng(seed)
    shift = random.uniform(-5, 5, 2)
    values = image(shift, random.uniform(0.3, 2)) + 0.2 + 0.03 * random.normal(size=(42, 42))
    result = scan_pcc(Scan.centred(values, 1), REFERENCE)
    assert (result.shift_x_mm, result.shift_y_mm) == pytest.approx(shift, abs=0.1)
    assert result.pcc_registered > result.pcc
    assert result.better_orientation is None


def test_rotation_is_found_only_on_request():
    scan = Scan.centred(image((1.5, -2), turn_deg=12), 1)
    plain, turned = scan_pcc(scan, REFERENCE), scan_pcc(scan, REFERENCE, rotate=True)
    assert plain.rotation_deg is None
    assert turned.rotation_deg == pytest.approx(12, abs=0.2)
    assert (turned.shift_x_mm, turned.shift_y_mm) == pytest.approx((1.5, -2), abs=0.1)
    assert turned.pcc_registered > plain.pcc_registered + 0.05


def test_the_interval_covers_the_mean_of_repeats_as_often_as_it_claims():
    random, clean = np.random.default_rng(0), image((0.3, 0.2)) + 0.2
    speckle = ndimage.gaussian_filter(random.normal(size=(150, 42, 42)), (0, 1, 1))
    results = [scan_pcc(Scan.centred(clean * np.exp(1.2 * s), 1), REFERENCE) for s in speckle]
    mean = np.mean([result.pcc_registered for result in results])
    assert 0.9 <= np.mean([r.pcc_interval[0] < mean < r.pcc_interval[1] for r in results]) < 1


@pytest.mark.parametrize("turn", TURNS)
def test_a_turned_scan_is_left_alone_and_the_named_flags_mend_it(tmp_path, turn):
    values = TURNS[turn](image((1, 1)))
    result = scan_pcc(Scan.centred(values, 1), REFERENCE)
    assert result.pcc_registered < 0.8
    assert result.better_orientation in result.warnings[0]
    flags = result.better_orientation
    options = ScanOptions(1, transpose="transpose" in flags, flip=flags.partition("p ")[2] or None)
    np.save(tmp_path / "scan.npy", values)
    np.testing.assert_allclose(read_scan(tmp_path / "scan.npy", options).values, image((1, 1)))


def test_another_scan_serves_as_the_reference():
    result = scan_pcc(
        Scan.centred(image((1.4, -0.7)), 1), Reference.of_scan(Scan.centred(image(), 1))
    )
    assert (result.shift_x_mm, result.shift_y_mm) == pytest.approx((1.4, -0.7), abs=0.05)
    assert result.pcc_registered > 0.999


def test_a_stage_with_its_own_origin_is_registered_and_warned_of():
    scan = Scan.centred(image(), 1)
    result = scan_pcc(Scan(scan.values, scan.x_mm + 120, scan.y_mm - 75), REFERENCE)
    assert np.isnan(result.pcc)
    assert (result.shift_x_mm, result.shift_y_mm) == pytest.approx((120, -75), abs=0.05)
    assert "--centre" in result.warnings[0]


def test_a_constant_scan_has_no_pcc():
    with pytest.raises(FabkitError, match="all alike"):
        scan_pcc(Scan.centred(np.ones((9, 9)), 1), REFERENCE)
