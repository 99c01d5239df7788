"""Run the benchmarks, or those named, one at a time, and print a Markdown table."""

import sys
from importlib import import_module

SUITES = ("training", "meshing", "scans", "commands", "growth", "period_accuracy")
VERDICTS = {True: "met", False: "MISSED", None: ""}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"no benchmark is called {', '.join(unknown)}; use {', '.join(SUITES)}")
    print("| job | fabkit | beside | target | |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or SUITES:
        for row in import_module(name).run():
            cells = (row.job, row.ours, row.beside, row.target, VERDICTS[row.met])
            print("| " + " | ".join(cells) + " |", flush=True)
