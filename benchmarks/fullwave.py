"""The printed model against Meep, on a cut through the bundled plates.

micromamba create -p MEEP -c conda-forge pymeep
python benchmarks/fullwave.py MEEP/bin/python [ROW ...]
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fabkit
from fabkit.optics.printed import COARSE, FINE, MEDIUM

COLUMNS = slice(60, 180)


def solve(meep_python, design, thickness_mm, row):
    with TemporaryDirectory() as folder:
        cut, fields = Path(folder, "cut.npz"), Path(folder, "fields.npz")
        np.savez(
            cut,
            thickness_mm=thickness_mm,
            pitch_mm=design.grid.pitch_mm,
            wavelength_mm=design.wavelength_mm,
            index=design.material.complex_index,
            faces_mm=design.flat_faces_mm,
            detector_z_mm=design.detector_z_mm,
            diffuser_rad=2 * np.pi * design.diffuser_height_mm(1)[row, COLUMNS] / design.wave_mm,
        )
        script = Path(__file__).with_name("meep_cut.py")
        subprocess.run([meep_python, script, cut, fields], check=True, stdout=subprocess.DEVNULL)
        return dict(np.load(fields))


def main(meep_python, *rows):
    stack = fabkit.load_stack("form3")
    for row in map(int, rows or [120]):
        thickness = stack.thickness_mm[:, row, COLUMNS]
        fields = solve(meep_python, stack.design, thickness, row)
        true = fields["field_out"]
        for name, fidelity in {"fine": FINE, "medium": MEDIUM, "coarse": COARSE}.items():
            ours = fabkit.propagate_plates(
                fields["field_in"], thickness, stack.design, fidelity=fidelity
            )
            sizes = np.linalg.norm(ours), np.linalg.norm(true)
            print(
                f"row {row}, {name}: overlap {abs(np.vdot(ours, true)) / np.prod(sizes):.3f}, "
                f"power ratio {(sizes[0] / sizes[1]) ** 2:.2f}, "
                f"PCC of the intensities {np.corrcoef(abs(ours) ** 2, abs(true) ** 2)[0, 1]:.3f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
