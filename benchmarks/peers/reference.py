"""The cluster generator, the referee and the workload traces, which live beside the checkout in ../shared."""

from __future__ import annotations

import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"
SHARED = ROOT.parent / "shared"


def shared_file(name: str) -> Path:
    path = SHARED / name
    if not path.exists():
        sys.exit(f"This benchmark needs {path}, which is reference material kept outside the repository.")
    return path


@cache
def shared_tool(name: str) -> ModuleType:
    """Import `make_cluster` or `referee` where it is."""
    spec = importlib.util.spec_from_file_location(name, shared_file(f"tools/{name}.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def make_cluster(family: str, nodes: int, guests: int, seed: int = 0) -> list[dict]:
    """A /cluster/resources reply. The families are skewed, mixed, grown, rules and tight."""
    return shared_tool("make_cluster").make_cluster(family, nodes, guests, seed)


def score(resources: list[dict], moves: list[dict], target_spread: float = 5) -> dict:
    """The referee's verdict on moves that each have `vmid`, `target` and optionally `wave`."""
    return shared_tool("referee").score(resources, moves, target_spread)
