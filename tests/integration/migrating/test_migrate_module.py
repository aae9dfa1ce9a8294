"""migrate through ansible-playbook, over HTTPS."""

import json
import os
import subprocess

import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json, plan_to_json
from support.examples import module_examples, page_examples
from support.migrating import outcomes, plan_of, snapshot
from support.playbook import BIN, run_modules, run_playbook
from support.simulator import assert_safe, cluster, ct, serve, vm

NODES = ["pve1", "pve2", "pve3"]


def write_play(folder, tasks):
    path = folder / "play.json"
    path.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    return path


def save_plan(folder, plan):
    (folder / "plan.json").write_text(json.dumps(plan_to_json(plan)))


def test_check_apply_and_repeat(tmp_path):
    with serve(cluster(vm(100, "A", name="{{ 6 * 7 }}\x1b[31m"), ct(101, "A"), vm(102, "B", ha=True))) as sim:
        save_plan(tmp_path, plan_of(sim, (100, "B"), (101, "C"), (102, "C")))
        (tmp_path / "cluster.json").write_text(json.dumps(cluster_to_json(snapshot(sim))))
        migrate = {"evenkeel.cluster.migrate": {"plan": "plan.json", "cluster": "cluster.json", "max_parallel": "2"}}
        preview = run_playbook(write_play(tmp_path, [migrate]), "--check", "--diff", cwd=tmp_path, env=sim.env)
        assert "changed=1" in preview.output, preview.output
        assert "-ct101 (101): A\n" in preview.output
        assert "+ct101 (101): C\n" in preview.output
        assert "\x1b" not in preview.output
        assert not sim.writes

        show = {"ansible.builtin.debug": {"msg": "first: {{ first.moves[0].name }}"}}
        play = write_play(tmp_path, [migrate | {"register": "first"}, migrate, show])
        real = run_playbook(play, "-vvv", cwd=tmp_path, env=sim.env)
        assert (real.status, sim.locations()) == (0, {100: "B", 101: "C", 102: "C"}), real.output
        assert "ok=3    changed=1" in real.output
        assert "[0/3] moving {{ 6 * 7 }}\\x1b[31m (100) A -> B (live, 4.0 GiB)" in real.output
        assert "first: {{ 6 * 7 }}" in real.output
        assert not any(word in real.output.lower() for word in ("dry", "would", sim.options["api_token_secret"]))
        assert_safe(sim)


def test_progress_is_live_and_a_killed_playbook_loses_nothing(tmp_path):
    with serve(cluster(vm(100, "A", 4), vm(101, "A", 1)), speed=4) as sim:
        save_plan(tmp_path, plan_of(sim, (100, "B"), (101, "B")))
        play = write_play(tmp_path, [{"evenkeel.cluster.migrate": {"plan": "plan.json"}}])
        with subprocess.Popen(
            [BIN / "ansible-playbook", play],
            cwd=tmp_path,
            env=os.environ | sim.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as first:
            assert any("moving vm100" in line for line in first.stdout)
            first.kill()
            # The pipe ends once the worker has gone too.
            first.stdout.read()
        sim.settle()
        assert sim.locations() == {100: "B", 101: "A"}
        second = run_playbook(play, cwd=tmp_path, env=sim.env)
        assert (second.status, sim.locations()) == (0, {100: "B", 101: "B"}), second.output
        assert len(sim.writes) == 2


def test_failures_and_bad_input(tmp_path):
    with serve(cluster(vm(100, "A"))) as sim:
        plan = plan_to_json(plan_of(sim, (100, "B")))
        sim.fail_migration(100, "storage 'ceph' is not online")
        calls = {
            "give either plan, or vmid and target, or settle": {"vmid": 100},
            "a plan carries its own memory_ceiling": {"plan": plan, "memory_ceiling": 99},
            "it is not a plan": {"plan": {"nodes": []}},
            "stop_starting: 1350 has no unit": {"plan": plan, "stop_starting": 1350},
            "no node 'Z'": {"vmid": "100", "target": "Z"},
            "made for another cluster": {"plan": plan | {"cluster_identity": "0"}},
            "failed: storage 'ceph' is not online. It is now on A.": {"plan": plan, "deadline": ""},
        }
        *results, empty = run_modules(
            [("migrate", options) for options in [*calls.values(), {"plan": plan | {"moves": []}, "api_host": ""}]],
            cwd=tmp_path,
            env=sim.env,
        )
        for message, result in zip(calls, results):
            assert result["failed"]
            assert message in result["msg"]
        assert outcomes(results[-1]) == ["failed"]
        assert (empty["changed"], empty["complete"], empty["moves"]) == (False, True, [])
        assert sim.requests[-1].path == "/cluster/resources"


def test_the_examples(tmp_path):
    guests = vm(100, "pve1"), vm(104, "pve1", storage="local-lvm", disk=4), vm(105, "pve1")
    with serve(cluster(*guests, nodes=NODES)) as sim:
        save_plan(tmp_path, plan_of(sim, (100, "pve3")))
        guide = [task for block in page_examples("docs/migrate.md") for task in yaml.safe_load(block)]
        run = run_playbook(write_play(tmp_path, module_examples("migrate") + guide), cwd=tmp_path, env=sim.env)
        assert (run.status, sim.locations()) == (0, {100: "pve3", 104: "pve2", 105: "pve3"}), run.output
        assert sim.world.guests[104].volumes[0].storage == "local-zfs"


def test_a_token_that_only_reads_gets_a_preview_and_a_warning(tmp_path):
    audit = ["Sys.Audit", "VM.Audit", "Datastore.Audit", "Pool.Audit", "SDN.Audit"]
    with serve(cluster(vm(100, "A", 20), vm(101, "A", 20))) as sim:
        sim.add_token(f"{sim.options['api_user']}!simulator", sim.options["api_token_secret"], {"/": audit})
        run = run_playbook("evenkeel.cluster.rebalance", "--check", cwd=tmp_path, env=sim.env)
        assert run.status == 0, run.output
        assert "[WARNING]: A real run would be refused" in run.output
