import importlib

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.optimize import curve_fit

from fabkit.core.grid import Grid
from fabkit.core.scan import Scan
from fabkit.core.scan_plan import ScanPlan, simulate_scan
from fabkit.core.targets import bar_target
from fabkit.metrology.period import fit_period

X = np.arange(42) - 20.5
GRID = Grid(rows=160, columns=160)


@pytest.fixture
def accuracy(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    return importlib.import_module("period_accuracy")


def bells(x, *p):
    return sum(p[k] * np.exp(-(((x - p[k + 3]) / p[k + 6]) ** 2)) for k in range(3))


def test_five_hundred_speckled_scans_meet_the_stated_accuracy(accuracy):
    ours, plain = accuracy.bar_accuracy(500, seed=7000)
    assert ours.median_error <= 0.01
    assert ours.over_ten_percent < 0.01
    assert ours.resolved >= 0.95
    assert 0.92 <= ours.covered <= 0.98
    assert ours.median_error < plain.median_error


def test_scans_without_three_bars_are_unresolved(accuracy):
    assert np.mean(list(accuracy.decoys_refused(30, seed=7000).values())) >= 0.98


def test_gaussian_bars_give_their_period_and_contrast_exactly():
    profile = 0.3 + bells(X, 1, 1, 1, -9.3, 1, 11.3, 2, 2, 2)
    fit = fit_period(Scan.centred(np.tile(profile, (42, 1)), 1))
    assert fit.centres_mm == pytest.approx((-9.3, 1, 11.3), abs=1e-3)
    assert fit.period_mm == pytest.approx(10.3, abs=1e-3)
    gap = 0.3 + 2 * np.exp(-((10.3 / 4) ** 2))
    assert fit.contrast == pytest.approx((1.3 - gap) / (1.3 + gap), abs=1e-3)


def test_the_papers_form_agrees_with_scipy():
    truth = 1, 0.8, 0.9, -10, 0.5, 11, 2, 2.5, 2
    profile = 0.1 + bells(X, *truth) + 0.01 * np.random.default_rng(0).normal(size=42)
    fitted, _ = curve_fit(bells, X, profile, truth)
    fit = fit_period(Scan.centred(np.tile(profile, (42, 1)), 1), background=False)
    assert fit.period_mm == pytest.approx(np.ptp(fitted[3:6]) / 2, rel=1e-4)


@pytest.mark.parametrize("angle", [0, 8, -25, 45, 90, 100])
def test_bars_are_found_at_any_angle_on_oblong_pixels(angle):
    picture = Scan.centred(gaussian_filter(bar_target(GRID, 9, angle), 3), GRID.pitch_mm)
    fit = fit_period(picture.blocks(2, 4))
    assert fit.period_mm == pytest.approx(9, rel=0.005)
    assert fit.angle_deg == pytest.approx(angle, abs=0.7)


def test_a_lattice_of_bright_cells_over_the_bars_costs_under_three_percent():
    random, errors = np.random.default_rng(0), []
    for seed in range(30):
        period = random.uniform(9.6, 12)
        x, y = (2 * np.pi * (axis / 5 + random.random()) for axis in (GRID.x_mm, GRID.y_mm))
        cells = (1 + 0.7 * np.cos(x)) * (1 + 0.7 * np.cos(y))[:, None]
        speckle = (gaussian_filter(random.normal(size=(4, *GRID.shape)), (0, 1, 1)) ** 2).sum(0)
        image = (gaussian_filter(bar_target(GRID, period), 5) + 0.1) * cells * speckle
        fit = fit_period(simulate_scan(image, GRID, ScanPlan(), seed))
        assert fit.lattice_mm == pytest.approx(5, rel=0.05)
        blob = np.exp(-(GRID.x_mm**2 + GRID.y_mm[:, None] ** 2) / period**2) * cells * speckle
        assert not fit_period(simulate_scan(blob, GRID, ScanPlan(), seed)).resolved
        errors.append(abs(fit.period_mm / period - 1))
    assert np.mean(errors) < 0.03


def test_unmeasured_points_and_a_second_target_are_left_out():
    pair = np.hstack([gaussian_filter(bar_target(GRID, period), 3) for period in (7.2, 12)])
    scan = Scan.centred(pair, GRID.pitch_mm).blocks(3, 3)
    scan.values[30:] = scan.values[::4, ::5] = np.nan
    assert fit_period(scan.within(-48, 0, -24, 24)).period_mm == pytest.approx(7.2, rel=0.01)
    assert fit_period(scan.within(0, 48, -24, 24)).period_mm == pytest.approx(12, rel=0.01)


@pytest.mark.parametrize(
    ("centres", "reason"),
    [([-5, 5], "fewer than three"), ([-16, -8, 0, 8, 16], "more than three"), ([], "no stripes")],
)
def test_an_unresolved_scan_has_a_reason_and_no_period(centres, reason):
    profile = 1 + sum((np.exp(-(((X - centre) / 2) ** 2)) for centre in centres), 0 * X)
    fit = fit_period(Scan.centred(np.tile(profile, (42, 1)), 1))
    assert (fit.resolved, fit.period_mm, fit.period_sd_mm) == (False, None, None)
    assert reason in fit.reason


@pytest.mark.parametrize(
    ("part", "period"),
    [
        (np.s_[188:224, 196:254], 17.14),
        (np.s_[51:79, 109:157], 13.78),
        (np.s_[205:225, 96:130], 9.76),
    ],
)
def test_a_real_resolution_target(test_data, part, period):
    scan = Scan.centred(np.load(test_data / "measured/usaf1951.npy")[part], 1)
    assert fit_period(scan).period_mm == pytest.approx(period, rel=0.011)
    assert fit_period(scan, background=False).period_mm / period == pytest.approx(1.02, abs=0.005)
