"""What a scan is compared with, ready to be read wherever the detector stood."""

from dataclasses import replace

import numpy as np

from fabkit.core.detector import Detector
from fabkit.core.errors import FabkitError
from fabkit.core.grid import Grid
from fabkit.core.scan import Scan
from fabkit.core.scan_plan import ScanPlan
from fabkit.core.targets import BAR_LENGTH_PERIODS, bar_target
from fabkit.metrology.correlation import gaussian_blur

BAR_PIXELS_A_PERIOD, BAR_FRAME_PERIODS = 120, 4
BLURRED_PIXELS_A_SIDE = 400


class Reference:
    """A picture and the aperture that averages it. It keeps its tables, so reuse it."""

    def __init__(self, picture: Scan, aperture_mm: tuple[float, float], dark_beyond: bool = True):
        known = picture.values[picture.measured]
        if not known.size or (np.ptp(known) == 0 and not (dark_beyond and known[0])):
            raise FabkitError("the reference is uniform, so nothing can correlate with it")
        self.picture, self.aperture_mm, self.dark_beyond = picture, aperture_mm, dark_beyond
        self._detectors: dict[float, Detector] = {}

    @classmethod
    def of_object(
        cls, amplitude: np.ndarray, pitch_mm: float, plan: ScanPlan | None = None
    ) -> "Reference":
        """An object centred on the axis, opaque beyond its edges, seen by the plan's detector."""
        plan = plan or ScanPlan()
        aperture = plan.detector_width_mm, plan.detector_height_mm
        return cls(Scan.centred(amplitude, pitch_mm), aperture)

    @classmethod
    def of_bars(
        cls, period_mm: float, angle_deg: float = 0.0, plan: ScanPlan | None = None
    ) -> "Reference":
        side = round(BAR_PIXELS_A_PERIOD * max(BAR_FRAME_PERIODS, BAR_LENGTH_PERIODS))
        amplitude = bar_target(
            Grid(rows=side, columns=side, pitch_mm=1), BAR_PIXELS_A_PERIOD, angle_deg
        )
        return cls.of_object(amplitude, period_mm / BAR_PIXELS_A_PERIOD, plan)

    @classmethod
    def of_scan(cls, scan: Scan) -> "Reference":
        """Another scan, which the detector has averaged already: it is only interpolated."""
        return cls(scan, (scan.step_x_mm, scan.step_y_mm), dark_beyond=False)

    def read(self, x_mm: np.ndarray, y_mm: np.ndarray, blur_mm: float = 0.0) -> np.ndarray:
        if blur_mm not in self._detectors:
            picture, aperture = self.picture, self.aperture_mm
            if blur_mm:
                picture = self._blurred(blur_mm)
                aperture = picture.step_x_mm, picture.step_y_mm
            self._detectors[blur_mm] = Detector(picture, *aperture, self.dark_beyond)
        return self._detectors[blur_mm].read(x_mm, y_mm)

    def _blurred(self, blur_mm: float) -> Scan:
        if not self.dark_beyond:
            picture = self.picture.binned(BLURRED_PIXELS_A_SIDE)
            sigmas = blur_mm / picture.step_y_mm, blur_mm / picture.step_x_mm
            weight = gaussian_blur(picture.values * 0 + 1, *sigmas)
            return replace(picture, values=gaussian_blur(picture.values, *sigmas) / weight)
        left, right, bottom, top = np.add(
            self.picture.extent_mm, 3 * blur_mm * np.array([-1, 1, -1, 1])
        )
        pitch = max(blur_mm / 3, max(right - left, top - bottom) / BLURRED_PIXELS_A_SIDE)
        x_mm, y_mm = np.arange(left, right + pitch, pitch), np.arange(top, bottom - pitch, -pitch)
        values = Detector(self.picture, pitch, pitch).read(x_mm[None, :], y_mm[:, None])
        return Scan(gaussian_blur(values, blur_mm / pitch, blur_mm / pitch), x_mm, y_mm)
