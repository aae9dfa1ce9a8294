"""Check every request that reaches a simulator against Proxmox's official schemas, where those are present."""

import json
import re
from functools import cache

import pytest

from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.simulator import Simulator
from support.shared import SHARED

SCHEMAS = SHARED / "data/proxmox/schema"
# The published schemas are cut to the usual paths, and lack these.
TRIMMED = re.compile(
    r"/simulator/.*|/cluster/(ceph/flags.*|ceph/metadata|config/.*)|/nodes/[^/]+/(ceph/.*|certificates/info)"
)
RELEASES = ("8.4", "9.1", "9.2")


@cache
def endpoints(release):
    paths = json.loads((SCHEMAS / f"pve-{release}.json").read_text())["paths"]
    return [(re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", path)), methods) for path, methods in paths.items()]


@cache
def _find(release, method, path):
    for pattern, methods in endpoints(release):
        if method in methods and (match := pattern.fullmatch(path)):
            return methods[method]["parameters"].get("properties", {}), match.groupdict()
    return None


def _fits(rule, text):
    kind = rule.get("type")
    if kind == "boolean":
        return text in ("0", "1")
    if kind in ("integer", "number"):
        low, high = float(rule.get("minimum", "-inf")), float(rule.get("maximum", "inf"))
        return (
            bool(re.fullmatch(r"-?\d+" if kind == "integer" else r"-?\d+(\.\d+)?", text)) and low <= float(text) <= high
        )
    return text in rule.get("enum", [text]) and len(text) <= int(rule.get("maxLength", len(text)))


def problems(method, path, params, pve):
    """What the schema of the answering node's version has against a request."""
    release = "8.4" if pve < "9" else "9.1" if pve < "9.2" else "9.2"
    found = _find(release, method, path)
    if not found:
        # Asking for another version's endpoint, and taking 501 for an answer, is how a client finds out.
        known = TRIMMED.fullmatch(path) or any(_find(other, method, path) for other in RELEASES)
        return [] if known else [f"{method} {path}: no such endpoint"]
    rules, given = found[0], params | found[1]
    faults = [f"{name} is missing" for name, rule in rules.items() if not rule.get("optional") and name not in given]
    for name, text in given.items():
        rule = rules.get(name) or rules.get(re.sub(r"\d+$", "[n]", name))
        if rule is None:
            faults.append(f"{name} is not a parameter")
        elif not _fits(rule, text):
            faults.append(f"{name} cannot be {text[:40]!r}")
        elif rule.get("requires", name) not in given:
            faults.append(f"{name} requires {rule['requires']}")
    return [f"{method} {path} on {release}: {fault}" for fault in faults]


@pytest.fixture(scope="session")
def simulator_log(tmp_path_factory):
    """Where simulators that a playbook starts write their requests."""
    path = tmp_path_factory.mktemp("simulator") / "requests.jsonl"
    with pytest.MonkeyPatch.context() as patch, path.open("a+") as file:
        patch.setenv("EVENKEEL_SIMULATOR_LOG", str(path))
        yield file


@pytest.fixture(scope="session")
def schema_problems_so_far():
    """For the whole session, so that requests from a module's fixtures are checked too."""
    found = set()

    def observe(request):
        found.update(problems(request.method, request.path, request.params, request.pve))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Simulator, "observers", [observe] if SCHEMAS.is_dir() else [])
        yield found


@pytest.fixture(autouse=True)
def schema_problems(schema_problems_so_far, simulator_log):
    """A test that sends a bad request on purpose asks for this fixture, and clears it."""
    yield schema_problems_so_far
    found = set(schema_problems_so_far)
    schema_problems_so_far.clear()
    for line in simulator_log if SCHEMAS.is_dir() else ():
        request = json.loads(line)
        found.update(problems(request["method"], request["path"], request["params"], request["pve"]))
    assert not found, "Requests that Proxmox's schema refuses:\n" + "\n".join(sorted(found))
