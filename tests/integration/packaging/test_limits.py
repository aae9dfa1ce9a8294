"""Inputs past the stated limits are refused by name, by a controller that has little memory."""

import json
import resource
import subprocess

from support.playbook import BIN
from support.rows import guest_row, node_row

MEMORY_CAP = 1200 * 2**20
NODES = [node_row("A"), node_row("B")]
# Forty lines that stand for a trillion values.
ALIASES = "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))

FILES = {
    "long.json": lambda: " " * 65 * 2**20,
    "crowded.json": lambda: "[" + "[]," * 15_000_000 + "[]]",
    "deep.json": lambda: "[" * 1_000_000,
    "nodes.json": lambda: json.dumps([node_row(f"n{n}") for n in range(1_001)]),
    "guests.json": lambda: json.dumps(NODES + [guest_row(100 + n, "A") for n in range(50_001)]),
    "proxlb.yaml": lambda: ALIASES,
}
CASES = [
    ("rebalance_plan", {"cluster": "long.json"}, "limit of 64 MiB"),
    ("rebalance_plan", {"cluster": "/dev/zero"}, "limit of 64 MiB"),
    ("rebalance_plan", {"cluster": "crowded.json"}, "4,000,000 values"),
    ("rebalance_plan", {"cluster": "deep.json"}, "nested"),
    ("rebalance_plan", {"cluster": "nodes.json"}, "1,000"),
    ("rebalance_plan", {"cluster": "guests.json"}, "50,000"),
    ("rebalance_plan", {"proxlb_config": "proxlb.yaml"}, "limit of 100,000 values"),
    ("rebalance_plan", {"proxlb_config": "/dev/zero"}, "limit of 256 KiB"),
    ("rebalance_plan", {"rules": ALIASES}, "rules: the text expands to more than the limit"),
    ("rebalance_plan", {"rules": "- " * 10_000}, "limit of 50 levels"),
    ("rebalance_plan", {"rules": "- {}\n" * 20_001}, "limit of 20"),
    ("placement_plan", {"guests": [{"name": "a", "count": 10**9, "memory": "1G", "cpus": 1}]}, "limit"),
    ("capacity_info", {"add_nodes": [{"count": 10**9}]}, "limit of 1,000 nodes"),
]


def test_inputs_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text())
    tasks = [
        {f"evenkeel.cluster.{module}": {"cluster": NODES} | options, "ignore_errors": True}
        for module, options, _ in CASES
    ]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))

    done = subprocess.run(
        [BIN / "ansible-playbook", "play.json"],
        cwd=tmp_path,
        # Each thread of numpy's library reserves address space.
        env={"LC_ALL": "C.UTF-8", "HOME": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )

    failures = [line for line in done.stdout.splitlines() if line.startswith("fatal:")]
    assert len(failures) == len(CASES), done.stdout + done.stderr
    for line, (*_, cause) in zip(failures, CASES):
        assert cause in line
