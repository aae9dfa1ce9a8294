import json
import shlex
import sys

import yaml

from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.sources import description_from
from support.examples import module_examples, page_examples
from support.maintenance import guests_on, record
from support.playbook import run_playbook
from support.simulator import assert_safe, cluster, serve, vm

ROLLING = "evenkeel.cluster.rolling_maintenance"
HOME = {"name": "home", "vmids": [100], "nodes": {"A": 2, "B": 1, "C": 1}}


def host_behind_ssh(folder, name, commands=None):
    """Ansible's ssh plugin gets a program that logs the call and runs the command here.

    With no commands, it is down.
    """
    program = folder / f"ssh-{name}"
    run = f'HOST={name} PATH={commands}:$PATH sh -c "$last"' if commands else "exit 255"
    program.write_text(f"#!/bin/sh\necho {name} >> {folder}/ssh.log\nfor last; do :; done\n{run}\n")
    program.chmod(0o755)
    settings = {"ssh_executable": str(program), "pipelining": True, "python_interpreter": sys.executable}
    return {f"ansible_{key}": value for key, value in settings.items()}


def test_tasks_run_on_the_right_hosts_and_a_failed_round_resumes(tmp_path):
    description = cluster(vm(100, "A", ha=True), vm(101, "B"), ha_rules=[HOME], ceph={"recovery_seconds": 5})
    with serve(description) as sim, serve(cluster(identity="twin")) as twin:
        before = sim.locations()
        places = {"a.other": (twin, "A"), "a.lab": (sim, "A"), "b.lab": (sim, "B")}
        hosts = {
            name: host_behind_ssh(tmp_path, name, owner.commands(tmp_path / name, node))
            for name, (owner, node) in places.items()
        }
        hosts["b.down"] = host_behind_ssh(tmp_path, "b.down")
        (tmp_path / "nodes.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        work = f"""test $HOST != b.lab -o -e {tmp_path}/mended && echo $HOST >> {tmp_path}/worked &&
            pvesh create /nodes/localhost/status --command reboot"""
        guide = yaml.safe_load(page_examples("docs/maintenance.md")[1])
        (tmp_path / "work.yml").write_text(json.dumps([*guide, {"ansible.builtin.shell": work}]))
        settings = {
            "tasks": "work.yml",
            "nodes": "a, b",
            "stand_ins": "true",
            "stable_for": "1",
            "reason": "{{ '{' }}{ x }}",
        }
        variables = {f"rolling_maintenance_{name}": value for name, value in settings.items()}

        first = run_playbook(ROLLING, "-i", "nodes.json", cwd=tmp_path, env=sim.env, variables=variables)

        assert first.status and "A runs " in first.output and "enable A" in first.output, first.output
        assert record(sim, "B").reason == "{{ x }}" and not guests_on(sim, "B")
        (tmp_path / "mended").touch()

        second = run_playbook(ROLLING, "-i", "nodes.json", "-vvv", cwd=tmp_path, env=sim.env, variables=variables)

        assert second.status == 0, second.output
        assert sim.options["api_token_secret"] not in second.output
        assert (tmp_path / "worked").read_text().split() == ["a.lab", "b.lab"]
        assert sim.locations() == before and not sim.world.scenario.ceph.flags and not twin.writes
        assert not any(node.maintenance or node.description for node in sim.world.nodes.values())
        assert_safe(sim)


def test_the_guides_commands_work_and_a_rehearsal_reaches_no_host(tmp_path):
    inventory = yaml.safe_load(page_examples("docs/maintenance.md")[0])
    inventory["all"]["hosts"] = {name: host_behind_ssh(tmp_path, name) for name in inventory["all"]["hosts"]}
    (tmp_path / "nodes.yml").write_text(json.dumps(inventory))
    commands, rehearsal = page_examples("docs/maintenance.md", "sh")
    nodes = [{"name": f"pve{number}"} for number in range(1, 5)]
    guests = [vm(100, "pve2", name="db-replica", ha=True), vm(101, "pve1", name="analytics")]
    with serve(cluster(*guests, nodes=nodes)) as sim:
        before = sim.locations()
        shorter = " -e rolling_maintenance_nodes=pve2 -e rolling_maintenance_stable_for=0"
        for line in [*commands.splitlines(), rehearsal.partition(" -- ")[2] + shorter]:
            writes = len(sim.writes)

            run = run_playbook(*shlex.split(line)[1:], cwd=tmp_path, env=sim.env)

            assert run.status == 0, run.output
            assert (len(sim.writes) == writes) == ("--check" in line or "heal" in line)
        assert not (tmp_path / "ssh.log").exists() and "tasks are left out" in run.output
        assert "/simulator/maintenance" in [write.path for write in sim.writes]
        assert sim.locations() == before and [move.target for move in sim.migrations][2] != "pve1"
        assert_safe(sim)


def test_the_modules_examples_and_what_is_refused(tmp_path):
    def refused(task, said, **variables):
        check = {"ansible.builtin.assert": {"that": f"'{said}' in ansible_failed_result.msg"}}
        return {"block": [task, {"ansible.builtin.fail": {}}], "rescue": [check], "vars": variables}

    def role(name):
        return {"ansible.builtin.include_role": {"name": f"evenkeel.cluster.{name}"}}

    (tmp_path / "play.yml").write_text("- hosts: all\n")
    blocked = {"cluster": "cluster.json", "nodes": "pve2", "restart_containers": "no"}
    offline = {f"drain_{name}": value for name, value in blocked.items()}
    tasks = [
        *(task for name in ("drain_plan", "maintenance_step", "plan_artifact") for task in module_examples(name)),
        {"evenkeel.cluster.drain_plan": blocked, "register": "blocked"},
        refused({"evenkeel.cluster.migrate": {"plan": "{{ blocked.plan }}"}}, "cannot be emptied"),
        refused(role("drain"), "restart_containers is off", **offline),
        role("drain") | {"vars": offline | {"drain_partial": "true", "drain_report": "true"}},
        refused(role("drain"), "Set drain_nodes"),
        refused(role("rolling_maintenance"), "must be a list of tasks", rolling_maintenance_tasks="play.yml"),
    ]
    with serve(description_from(), speed=100) as sim:
        (tmp_path / "examples.json").write_text(
            json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
        )

        run = run_playbook("examples.json", cwd=tmp_path, env=sim.env)

        assert run.status == 0 and "Traceback" not in run.output, run.output
        assert not sim.writes and "Drain plan for demo" in (tmp_path / "evenkeel-report.html").read_text()
