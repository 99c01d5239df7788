import numpy as np
import pytest

from fabkit.core.detector import Detector
from fabkit.core.grid import Grid
from fabkit.core.scan import Scan
from fabkit.core.scan_plan import ScanPlan, simulate_scan


@pytest.mark.parametrize("scattered", [False, True])
def test_a_reading_is_the_mean_over_the_aperture_with_darkness_beyond(scattered):
    picture = np.random.default_rng(0).random((6, 9))
    fine = np.pad(np.kron(picture, np.ones((10, 10))), 20)  # 0.03 mm, from (-1.95, 1.5)
    rows, columns = np.array([[12], [37], [75]]), np.array([[9, 41, 102]])
    x, y = -1.95 + 0.03 * (columns + 8), 1.5 - 0.03 * (rows + 2)
    points = np.broadcast_arrays(x, y) if scattered else (x, y)
    expected = [[fine[r : r + 4, c : c + 16].mean() for c in columns[0]] for r in rows[:, 0]]
    readings = Detector(Scan.centred(picture, 0.3), 0.48, 0.12).read(*points)
    np.testing.assert_allclose(readings, expected, atol=1e-12)


def test_a_simulated_scan_keeps_the_orientation_and_has_the_planned_noise():
    grid = Grid(rows=100, columns=140)
    ramp = 30 + grid.x_mm + 0.5 * grid.y_mm[:, None]
    scan = simulate_scan(ramp, grid, ScanPlan(rows=20, columns=30, noise=0.02), seed=1)
    exact = 30 + scan.x_mm + 0.5 * scan.y_mm[:, None]
    assert scan.simulated
    assert np.std(scan.values - exact) == pytest.approx(0.02 * exact.max(), rel=0.1)
