import io

import numpy as np
import pytest
from PIL import Image

from fabkit.core.scan import Scan
from fabkit.reports.pictures import stretch_contrast, thumbnail_png


def test_the_stretch_saturates_one_percent_at_each_end_and_leaves_its_input():
    image = np.append(np.arange(1000.0) ** 2, np.nan)
    shown = stretch_contrast(image)
    assert ((shown == 0).sum(), (shown == 1).sum(), np.isnan(shown).sum()) == (10, 10, 1)
    assert image[999] == 999**2
    assert np.ptp(np.diff(shown[20:900]) / np.diff(image[20:900])) == pytest.approx(0)


def test_a_thumbnail_has_the_top_row_at_the_top():
    values = np.zeros((4, 6))
    values[0, 5] = 1
    grey = np.asarray(Image.open(io.BytesIO(thumbnail_png(Scan.centred(values, 1)))).convert("L"))
    assert np.unravel_index(grey.argmax(), grey.shape) == (0, 5)
