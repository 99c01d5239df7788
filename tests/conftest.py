import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

# The tests run side by side, and threads would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def test_data():
    if "FABKIT_TEST_DATA" not in os.environ:
        pytest.skip("FABKIT_TEST_DATA is not set")
    return Path(os.environ["FABKIT_TEST_DATA"])


@pytest.fixture
def fabkit_cli(monkeypatch, capsys):
    """Run the command in this process. An unhandled exception fails the test."""
    from fabkit.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fabkit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code or 0
        if isinstance(code, str):
            code, err = 1, err + code
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def small_design():
    """Oblong, with unequal gaps, and quick to train."""
    from fabkit import Design

    return Design().changed(
        name="small",
        grid={"rows": 48, "columns": 60},
        object_size_mm=12,
        distances={"object_to_diffuser_mm": 8, "layer_gaps_mm": [2, 2.5]},
        scan={"rows": 14, "columns": 14},
    )
