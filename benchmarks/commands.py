"""Whole commands with their defaults."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Row, fabkit_command


def run():
    with TemporaryDirectory() as scratch:
        demo = Path(scratch, "demo")
        for command, limit in (
            (("--help",), 0.4),
            (("demo", "-o", demo), 120),
            (("init", "-o", demo / "design.toml"), None),
            (("calibrate", "--bar", 99), None),
            (("part", "holder", "-o", demo / "holder.stl"), None),
            (("evaluate", "form3"), None),
            (("verify", demo / "kit"), None),
            (("tolerance", "form3", "-o", demo / "tolerance"), None),
        ):
            seconds, megabytes = fabkit_command(*command)
            ours, target = (
                f"{seconds:.3g} s, {megabytes:.0f} MB",
                f"under {limit} s" if limit else "",
            )
            yield Row(f"`{command[0]}`", ours, "", target, limit and seconds < limit)
