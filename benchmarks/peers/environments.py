"""Each peer runs as an installed package, in an environment of its own under .cache/."""

from __future__ import annotations

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from .reference import CACHE

# The least Python version and the packages of each environment.
_ENVIRONMENTS = {
    "proxlb": ((3, 11), ["proxlb==2.3.0", "proxlb-solver==0.1.1"]),
    "rebalancer": ((3, 12), ["rebalancer==1.0.4"]),
}


class PeerMissing(Exception):
    """A peer cannot run on this machine. The message says what to install."""


def peer_python(name: str) -> Path:
    """The interpreter that has `proxlb` (with its solver) or `rebalancer`, installed on first use."""
    least, packages = _ENVIRONMENTS[name]
    home = CACHE / "peers" / name
    python, stamp = home / "bin" / "python", home / "installed"
    home.parent.mkdir(parents=True, exist_ok=True)
    with open(home.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text().split() != packages:
            print(f"Installing {' '.join(packages)} in {home}", file=sys.stderr)
            subprocess.run([_interpreter(name, least), "-m", "venv", "--clear", home], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *packages], check=True)
            stamp.write_text(" ".join(packages))
    return python


def ganeti_program(name: str) -> str:
    """The path of hbal, hspace or one of their siblings."""
    if found := shutil.which(name):
        return found
    raise PeerMissing(f"{name} is not installed. On Debian, run: apt-get install ganeti-htools")


def _interpreter(peer: str, least: tuple[int, int]) -> str:
    if sys.version_info >= least:
        return sys.executable
    for minor in range(least[1], least[1] + 4):
        # A pyenv shim is on PATH even where its version is not selected, and then fails.
        candidates = [*Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python"), shutil.which(f"python3.{minor}")]
        for candidate in filter(None, candidates):
            if subprocess.run([candidate, "-V"], capture_output=True, check=False).returncode == 0:
                return str(candidate)
    raise PeerMissing(f"{peer} needs Python 3.{least[1]} or later. Put python3.{least[1]} on PATH.")
