"""Imports point one way, as docs/architecture.md draws them."""

import ast
import sys
from importlib.util import resolve_name

import pytest

from support.shared import ROOT

PLUGINS = ROOT / "plugins"
HOST_SIDE = {"_cpu", "_health", "_holds"}
# What each package may import besides itself, the standard library and the single files beside the packages.
MAY_IMPORT = {
    "_model": set(),
    "_planner": {"_model", "numpy", "highspy", "jmespath"},
    "_proxmox": {"_model", "_holds", "_cpu", "proxmoxer", "requests", "urllib3"},
    "_executor": {"_model", "_planner", "_proxmox"},
    "_maintenance": {"_model", "_planner", "_proxmox", "_executor", "_holds"},
    "_cpu": set(),
    # A YAML kubeconfig is read with PyYAML where the host has it.
    "_holds": {"yaml"},
    "_health": {"_cpu", "_holds"},
}


def imports_of(folder):
    """The packages of module_utils, and the libraries, that a folder's files import."""
    found = set()
    for path in folder.rglob("*.py"):
        package = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found.add(resolve_name("." * node.level + (node.module or ""), package))
    names = {name.removeprefix("plugins.module_utils.").split(".")[0] for name in found}
    single_files = {path.stem for path in (PLUGINS / "module_utils").glob("*.py")}
    return names - sys.stdlib_module_names - single_files - {folder.name}


@pytest.mark.parametrize("folder", sorted((PLUGINS / "module_utils").glob("_[a-z]*/")), ids=lambda path: path.name)
def test_a_package_imports_only_what_is_below_it(folder):
    assert imports_of(folder) <= MAY_IMPORT[folder.name]


def test_the_simulator_shares_no_decisions_with_what_it_judges():
    assert not imports_of(PLUGINS / "plugin_utils" / "_simulator") & {
        "_planner",
        "_executor",
        "_proxmox",
        "_maintenance",
    }


@pytest.mark.parametrize("name", sorted(HOST_SIDE))
def test_code_for_managed_hosts_is_python_3_9(name):
    for path in (PLUGINS / "module_utils" / name).rglob("*.py"):
        ast.parse(path.read_text(), str(path), feature_version=(3, 9))
