"""Run the suites named, or all of them, and print each one's table as Markdown."""

import importlib
import sys

SUITES = (
    *("peers", "formulas", "penalties", "predictions", "stored"),
    *("promises", "growth", "breadth", "features", "accuracy", "optima"),
)


def main() -> int:
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"There is no suite {unknown.pop()}. There are: {', '.join(SUITES)}.")
    missed = 0
    for name in sys.argv[1:] or SUITES:
        suite = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## {name}\n")
        print("| " + " | ".join(suite.COLUMNS) + " |\n" + "| --- " * len(suite.COLUMNS) + "|")
        for row in suite.rows():
            print("| " + " | ".join(row.cells) + " |" + " MISSED" * (not row.holds), flush=True)
            missed += not row.holds
    return min(missed, 1)


sys.exit(main())
