"""Race an administrator's drain against the health agent on real Slurm. Needs root."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from peers.measure import print_table

from support.races import Agent, PlainUndrain, campaign
from support.slurm import running_slurm

COLUMNS = {
    "races": "Races",
    "overlapped": "Drain sent during the run",
    "killed": "Runs killed",
    "killed_between_writes": "Killed between two writes",
    "lost": "Drains or reasons lost",
    "left_behind": "Holds left behind",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", type=int, default=200, help="for each way of holding (default: 200)")
    races = parser.parse_args().races
    if os.geteuid() or not shutil.which("slurmctld"):
        sys.exit("This needs root, and the packages that 'make test-system' installs.")
    with running_slurm() as slurm, tempfile.TemporaryDirectory() as folder:
        contenders = {
            "Reservation (default)": Agent(slurm, f"{folder}/reservation", "n1", "reservation"),
            "`method: drain`": Agent(slurm, f"{folder}/drain", "n2", "drain"),
            "Plain read, then write": PlainUndrain(slurm, "n3"),
        }
        tallies = {name: campaign(contender, races) for name, contender in contenders.items()}
        print(slurm.run("sinfo", "-V"))
    rows = [[name, *(str(tally[key]) for key in COLUMNS)] for name, tally in tallies.items()]
    print_table(["Hold", *COLUMNS.values()], rows)
    default = tallies["Reservation (default)"]
    sys.exit(bool(default["lost"] or default["left_behind"]))


if __name__ == "__main__":
    main()
