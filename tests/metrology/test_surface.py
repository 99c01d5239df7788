import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan
from fabkit.metrology.surface import as_printed, compare_surface

PITCH = 0.3


def relief(seed):
    """Wrapped, like a trained layer: slopes with cliffs between them."""
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=(60, 80)), 1.5)
    return 0.6 + (3 * smooth % 1 / 0.05).round() * 0.05


def profile(gain=1, scale=1, turn_deg=0, shift=(0, 0), mirrored=False, size=(150, 200), bow=0):
    """A tilted, blurred and noisy map of `relief(0)` in steps of 0.1 mm, with holes and dust."""
    random = np.random.default_rng(1)
    y, x = ((np.arange(3 * n) - (3 * n - 1) / 2) / 30 for n in size)
    y = -y[:, None]
    place = (x - shift[0] + 1j * (y - shift[1])) * np.exp(-1j * np.radians(turn_deg)) / scale
    column = np.floor(place.real * (-1 if mirrored else 1) / PITCH).astype(int) + 41
    row = np.floor(-place.imag / PITCH).astype(int) + 31
    heights = gain * np.pad(relief(0), 1)[row.clip(0, 61), column.clip(0, 81)]
    heights = heights + 0.01 * x - 0.004 * y + bow * (x / 10) ** 2
    heights = Scan.centred(gaussian_filter(heights, 0.7), 1).blocks(3, 3).values
    heights += 0.004 * random.normal(size=size)
    heights[random.random(size) < 0.05] = np.nan
    heights[random.random(size) < 0.002] = 9
    return Scan.centred(heights, 0.1)


@pytest.mark.parametrize(
    "truth",
    [
        {"gain": 0.95, "scale": 1.01, "turn_deg": 2, "shift": (0.4, -0.7)},
        {"gain": 1.06, "scale": 0.988, "turn_deg": -91, "shift": (0, 0), "size": (260, 220)},
        {"gain": 1.02, "scale": 1.004, "turn_deg": 33, "shift": (4, 2), "size": (80, 90)},
        {"gain": 0.98, "scale": 0.995, "turn_deg": 1, "shift": (1, 0), "mirrored": True},
    ],
    ids=["square on", "overhanging and turned", "partial view", "mirrored"],
)
def test_known_gain_and_scale_come_back(truth):
    fit = compare_surface(profile(**truth), relief(0), PITCH)
    assert fit.height_gain == pytest.approx(truth["gain"], rel=0.005)
    assert fit.pose.scale == pytest.approx(truth["scale"], rel=0.001)
    assert fit.pose.rotation_deg == pytest.approx(truth["turn_deg"], abs=0.05)
    assert (fit.pose.shift_x_mm, fit.pose.shift_y_mm) == pytest.approx(truth["shift"], abs=0.01)
    assert fit.pose.mirrored == truth.get("mirrored", False)


def test_warp_and_rms_error_are_those_put_in():
    fit = compare_surface(profile(gain=0.9, bow=0.08), relief(0), PITCH)
    assert fit.warp_mm == pytest.approx(0.08, rel=0.05)
    assert fit.rms_error_mm == pytest.approx(0.1 * relief(0).std(), rel=0.2)
    assert fit.rms_residual_mm < 0.01
    printed = as_printed(relief(0), PITCH, fit, PITCH)
    assert np.std(printed - 0.9 * relief(0)) < 0.01


def test_another_part_is_refused():
    with pytest.raises(FabkitError, match="matches the part nowhere"):
        compare_surface(profile(size=(80, 90)), relief(5), PITCH)
