"""The collection as ansible-galaxy builds and installs it, away from the checkout."""

import os
import subprocess

from support.playbook import BIN, run_playbook
from support.shared import ROOT
from support.simulator import assert_safe, cluster, serve, vm


def test_the_archive_holds_what_users_need_and_runs_the_main_job(tmp_path):
    # Ansible must not find the checkout, which the editable install puts on Python's path.
    env = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed"), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}

    def galaxy(*arguments):
        command = [BIN / "ansible-galaxy", "collection", *arguments]
        subprocess.run(command, cwd=tmp_path, env=os.environ | env, stdin=subprocess.DEVNULL, check=True, timeout=300)

    galaxy("build", ROOT)
    galaxy("install", "--offline", *tmp_path.glob("*.tar.gz"))

    installed = tmp_path / "installed/ansible_collections/evenkeel/cluster"
    folders = {path.name for path in installed.iterdir() if path.is_dir()}
    assert folders == {"changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles"}
    assert not [*installed.rglob(".*"), *installed.rglob("__pycache__")]

    with serve(cluster(*(vm(100 + i, "A", 8) for i in range(4)), nodes="AB")) as sim:
        run = run_playbook("evenkeel.cluster.rebalance", "-vv", cwd=tmp_path, env=env | sim.env)
        assert run.status == 0 and f"{installed}/roles/rebalance" in run.output, run.output
        assert sorted(sim.locations().values()) == ["A", "A", "B", "B"]
        assert_safe(sim)
