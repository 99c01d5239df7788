"""However a text file is mangled, its reader returns a result or a FabkitError."""

import contextlib
import os
import random

import numpy as np
import pytest

from fabkit.core.errors import FabkitError
from fabkit.formats.arrays import read_array
from fabkit.formats.calibration_file import read_calibration
from fabkit.formats.experiment_table import read_experiment
from fabkit.workflows.material import measure_material
from fabkit.workflows.measure import inspect_scan, measure_pcc, measure_period

ROUNDS = int(os.environ.get("FABKIT_FUZZ_ROUNDS", 60))
ONCE_FAILED = (139, 1248)
GRID = np.random.default_rng(0).random((9, 9)).round(3)
TABLE = "x (mm),y (mm),power\n" + "".join(f"{c},{r},{v}\n" for (r, c), v in np.ndenumerate(GRID))
MATRIX = (
    "y\\x\t"
    + "\t".join(map(str, range(9)))
    + "".join(f"\n{r}\t" + "\t".join(map(str, row)) for r, row in enumerate(GRID))
)
CALIBRATION = "attenuation_db;volts\n0;0,8\n10;1,05\n20;1,3\n30;1,5\n"
SLABS = "thickness_mm,power\n0,1\n0.5,0.7\n1,0.5\n"
PIECES = [
    *',;\t \n\r"#-.e0%\0µ²٣',
    "nan",
    "inf",
    "1e308",
    "1e-320",
    "9" * 30,
    "x",
    "z",
    "dBm",
    "\n\n",
    ",,",
    "[m]",
    "Y_Unit_Label",
]


def scan_commands(path):
    inspect_scan(path)
    measure_period(path)
    measure_pcc(path, "bars:3")


READERS = {
    "table": (TABLE, scan_commands),
    "unheaded": (TABLE.partition("\n")[2], scan_commands),
    "matrix": (MATRIX, scan_commands),
    "array": (MATRIX, read_array),
    "calibration": (CALIBRATION, lambda path: read_calibration(path).linear(GRID)),
    "slabs": (SLABS, measure_material),
    "experiment": ("file,object,step_mm\na.csv,bars:9,1\nb.csv,,0.5\n", read_experiment),
}


def mangled(text, seed):
    draw = random.Random(seed)
    for _ in range(draw.randint(1, 6)):
        start = int(len(text) * draw.random() ** 2)
        end = start + draw.choice([0, 0, 1, 1, 3, 20, 500])
        piece = draw.choice([*PIECES, "", "", text[start:end] * 2])
        everywhere = end == start + 1 and start < len(text) and draw.random() < 0.3
        text = text.replace(text[start], piece) if everywhere else text[:start] + piece + text[end:]
    return text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", READERS)
def test_mangled_files_never_crash(tmp_path, kind):
    text, reader = READERS[kind]
    path = tmp_path / "file.csv"
    path.write_text(text, "utf-8")
    reader(path)
    for seed in (*ONCE_FAILED, *range(ROUNDS)):
        path.write_text(mangled(text, seed), "utf-8")
        with contextlib.suppress(FabkitError):
            reader(path)
