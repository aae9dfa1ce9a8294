"""Run Ganeti's hbal as a pure memory balancer."""

from __future__ import annotations

import re
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .cases import MIB, guests_of, nodes_of, rules_of
from .environments import ganeti_program

_STEP = re.compile(r"\s*\d+\. g(\d+)\s+\S+\s+=> (\S+)")


def cluster_text(resources: list[dict]) -> str:
    """No disks and a huge core count leave memory as the only thing that its score sees."""
    guests = guests_of(resources)
    groups = {vmid: f"apart:{group[0]}" for group in rules_of(resources).apart for vmid in group}
    nodes = []
    for node in nodes_of(resources):
        held = sum(guest["mem"] for guest in guests if guest["node"] == node["node"])
        sizes = (node["maxmem"], node["mem"] - held, node["maxmem"] - node["mem"])
        memory = "|".join(str(size // MIB) for size in sizes)
        nodes.append(f"{node['node']}|{memory}|1000000|1000000|1000000|{'N' if nodes else 'M'}|all|1000000")
    instances = [
        f"g{g['vmid']}|{g['mem'] // MIB}|0|1|running|Y|{g['node']}||sharedfile|{groups.get(g['vmid'], '')}|0"
        for g in guests
    ]
    sections = [["default|all|preferred||"], nodes, instances, ["htools:iextags:apart"]]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n\n"


def hbal_moves(resources: list[dict], seconds: int) -> Iterator[dict]:
    """Each move as hbal prints it. It is stopped when the caller closes this, or when its CPU time is up."""
    rules = rules_of(resources)
    # It has no rule for pins or for keeping guests together, so the best that it can do is to leave those alone.
    fixed = [*rules.fixed, *rules.pins, *(vmid for group in rules.together for vmid in group)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cluster.txt")
        path.write_text(cluster_text(resources))
        command = [ganeti_program("hbal"), "-t", path, "--ignore-dynu", "-g", "0", "--min-gain-limit", "0"]
        command += [f"--exclude-instances={','.join(f'g{vmid}' for vmid in fixed)}"] if fixed else []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as hbal:
            resource.prlimit(hbal.pid, resource.RLIMIT_CPU, (seconds, seconds))
            try:
                for step in filter(None, map(_STEP.match, hbal.stdout)):
                    yield {"vmid": int(step[1]), "target": step[2]}
                if hbal.wait() > 0:
                    raise subprocess.CalledProcessError(hbal.returncode, command)
            finally:
                hbal.kill()
