import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image

OPTIONS = """--export-sla --printer-technology SLA --bed-shape 0x0,120x0,120x120,0x120
    --center 60,60 --display-width 120 --display-height 120 --display-pixels-x 2400
    --display-pixels-y 2400 --display-orientation landscape --no-display-mirror-x
    --no-display-mirror-y --layer-height 0.05 --initial-layer-height 0.05 --no-supports-enable
    --no-pad-enable --gamma-correction 0 --elefant-foot-compensation 0 --slice-closing-radius 0"""


@pytest.mark.skipif(not shutil.which("prusa-slicer"), reason="prusa-slicer is not installed")
def test_a_slicer_prints_the_map_at_every_pixel(form3_kit, tmp_path):
    sliced, plate = tmp_path / "layer.sl1", form3_kit / "stl" / "layer_2.stl"
    command = ["prusa-slicer", *OPTIONS.split(), "--datadir", tmp_path, "-o", sliced, plate]
    subprocess.run(command, check=True, capture_output=True)
    centres = np.s_[483:1920:6]  # a pixel is six of the display's
    with zipfile.ZipFile(sliced) as archive:
        names = [name for name in archive.namelist() if name.endswith(".png") and "/" not in name]
        lit = [np.array(Image.open(archive.open(name)))[centres, centres] > 127 for name in names]
    assert len(lit) == 40
    wanted = np.load(form3_kit / "thickness.npy")[1]
    np.testing.assert_allclose(0.05 * np.sum(lit, axis=0), wanted, atol=1e-6)
