import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from fabkit.core.grid import Grid
from fabkit.core.scan import Scan
from fabkit.core.targets import bar_target
from fabkit.formats.scan_file import write_scan

BARS = gaussian_filter(bar_target(Grid(rows=42, columns=42, pitch_mm=1), 10.8), 1.2) + 0.1


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scan("scan.csv", Scan.centred(BARS, 1))
    np.savetxt("matrix.txt", BARS)


def test_commands_print_their_keys_and_load_no_torch():
    code = (
        "import sys; from fabkit.cli.main import app\n"
        "for words in ('inspect', 'pcc --reference bars:10.8', 'period'):\n"
        "    app([*words.split(), 'scan.csv', '--json'], standalone_mode=False); print('|')\n"
        "assert 'torch' not in sys.modules"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    inspected, pcc, period = map(json.loads, out.split(b"|")[:3])
    assert inspected.keys() >= {"step_x_mm", "step_y_mm", "peak_x_mm", "peak_y_mm", "warnings"}
    assert (inspected["nx"], inspected["ny"], inspected["missing"]) == (42, 42, 0)
    assert pcc["pcc_registered"] >= pcc["pcc"] > 0.9
    assert period["resolved"]
    assert abs(period["period_mm"] - 10.8) < 2 * period["period_sd_mm"] < 0.1


@pytest.mark.parametrize("reference", ["scan.csv", "matrix.txt", "picture.png"])
def test_a_scan_matches_itself_in_any_form(fabkit_cli, reference):
    Image.fromarray((BARS * 50_000).astype(np.uint16)).save("picture.png")
    result = fabkit_cli("pcc", "matrix.txt", "--step", 1, "--reference", reference, "--json")
    assert json.loads(result.out)["pcc"] == pytest.approx(1)


def test_a_falling_signal_on_an_offset_gives_the_same_figures(fabkit_cli):
    write_scan("falling.csv", Scan.centred(2 - BARS, 1))
    for command, key in ((["pcc", "--reference", "bars:10.8"], "pcc"), (["period"], "period_mm")):
        true, falling = (
            fabkit_cli(*command, name, "--json") for name in ("scan.csv", "falling.csv")
        )
        assert json.loads(falling.out)[key] == pytest.approx(json.loads(true.out)[key])
        assert "changed the sign" in falling.err
    dark_object = fabkit_cli("pcc", "falling.csv", "--reference", "falling.csv", "--json")
    assert json.loads(dark_object.out)["pcc"] == pytest.approx(1)


@pytest.mark.parametrize("command", [["inspect"], ["pcc", "--reference", "bars:9"], ["period"]])
def test_a_plot_is_drawn_and_never_replaced_unasked(fabkit_cli, command):
    assert fabkit_cli(*command, "scan.csv", "--plot", "figure.png").code == 0
    assert len(Image.open("figure.png").getcolors(10**6)) > 50
    assert "--force" in fabkit_cli(*command, "scan.csv", "--plot", "figure.png").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("period matrix.txt", "matrix.txt: a bare matrix"),
        ("period matrix.txt --step 0", "--step must be"),
        ("period scan.csv --roi 50,60,0,9", "misses the scan"),
        ("period scan.csv --roi 1,2", "four numbers"),
        ("period scan.csv --angle nan", "--angle"),
        ("inspect gone.csv", "gone.csv: no such file"),
        ("inspect .", "a folder"),
        ("inspect scan.csv --value volts", "names no single column"),
        ("inspect scan.csv --grid-step 1e-6", "true step"),
        ("inspect scan.csv --plot scan.csv", ".png or .pdf"),
        ("pcc scan.csv --reference bars:0.0108", "PERIOD in mm"),
        ("analyze scan.csv", "not a table of scans"),
        ("surface matrix.txt --step 1", "--unit"),
    ],
)
def test_bad_input_gets_its_cause(fabkit_cli, words, message):
    result = fabkit_cli(*words.split())
    assert result.code == 1
    assert message in result.err
