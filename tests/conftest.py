import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest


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
