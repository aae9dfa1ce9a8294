"""Run plans on the simulator under seeded faults, and count what went wrong."""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from peers.measure import print_table

from support.campaign import run_trial


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="how many seeds (default: 200)")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--log", action="store_true", help="print each run's progress lines")
    arguments = parser.parse_args()
    faults, tally, violations = Counter(), Counter(), 0
    for seed in range(arguments.first, arguments.first + arguments.runs):
        record = run_trial(seed)
        faults.update(record.faults)
        tally.update(record.tally)
        violations += len(record.violations)
        for line in [str(record.faults), *record.log] * arguments.log + record.violations:
            print(f"seed {seed}: {line}", flush=True)
    print_table(["Fault", "Runs with it"], sorted(faults.items()))
    print_table(["Event", "Count"], [*sorted(tally.items()), ("violations", violations)])
    sys.exit(bool(violations))


if __name__ == "__main__":
    main()
