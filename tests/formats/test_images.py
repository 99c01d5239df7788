import numpy as np
import pytest
from PIL import Image

from fabkit.core.errors import FabkitError
from fabkit.formats.images import read_image, read_pixels

INK = np.array([[1, 0, 0], [1, 1, 0]], np.uint8)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "LA"])
def test_every_mode_gives_the_same_picture(tmp_path, mode):
    Image.fromarray(255 * INK).convert(mode).save(tmp_path / "a.png")
    np.testing.assert_allclose(read_image(tmp_path / "a.png"), INK)


@pytest.mark.parametrize("shade", [0, 255])
def test_a_drawing_on_transparency_stays_visible(tmp_path, shade):
    Image.fromarray(np.dstack([np.full_like(INK, shade), 255 * INK])).save(tmp_path / "a.png")
    np.testing.assert_allclose(read_image(tmp_path / "a.png"), INK if shade else 1 - INK)


def test_a_colour_map_is_not_a_measurement(tmp_path):
    Image.fromarray(np.dstack([255 * INK, 0 * INK, 9 * INK])).save(tmp_path / "a.png")
    with pytest.raises(FabkitError, match="colour picture"):
        read_pixels(tmp_path / "a.png")
