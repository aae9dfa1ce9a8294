"""Every variable of the Proxmox roles, as a survey gives it: as text, or blank."""

import json

import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.lookup import setting
from support.playbook import run_playbook
from support.simulator import assert_safe, cluster, serve, vm
from support.surveys import blank_survey

ROLES = ("capacity", "place", "drain", "restore", "heal", "rolling_maintenance", "rebalance")
NEEDED = {
    "drain_nodes": "A",
    "restore_nodes": "A",
    "place_guests": "- {name: new, memory: 1GiB, cpus: 1}",
    "rolling_maintenance_nodes": "B",
    "rolling_maintenance_tasks": "nothing.yml",
    "rolling_maintenance_stable_for": "0",
    "rebalance_cooldown": "0",
    "evenkeel_rules": "- {type: only_on, guests: [100], nodes: [A, C]}",
}
# The empty ones have no value that suits every role. Other tests give them as text.
ANSWERS = yaml.load(
    """
    add_nodes: '[{name: E, memory: 64GiB, cpus: 16}]'
    api_password:
    api_timeout: 20
    apply: Yes
    approved_plan:
    balance: Memory, CPU
    bandwidth: 500 MiB
    bandwidth_limit: 2GiB
    basis: used
    ceph_warnings: MON_DISK_LOW, RECENT_CRASH
    cluster:
    container_options: 'ostemplate: local:vztmpl/debian.tar.zst'
    copy_local_disks: FALSE
    cpu_ceiling: 90
    create: n
    deadline: 2h
    dest: plan.html
    domains: '{"rack": {"r1": ["A", "B"], "r2": ["C", "D"]}}'
    exclude_nodes: D
    give_way: cache, soft_rules
    ha_timeout: 5m
    health_timeout: 10m
    history: never
    host: localhost
    hosts: '{}'
    keep_failover: off
    label: January
    load_floor: 1.5
    make_room: true
    max_bytes: 1 TiB
    max_failures: 2
    max_moves: 10
    max_parallel: 4
    max_per_source: 2
    max_per_target: 2
    max_plan_age: 1h
    memory_ceiling: 90
    memory_reserve: '{A: 2GiB}'
    mode: "0600"
    move_timeout: 30m
    node_groups: 'small: [A, B, C]'
    partial: no
    pressure_ceiling: 25
    proxlb_config:
    publish: y
    questions: Failover, room
    reason: It's "due"
    remove_nodes: C
    repair_only: 0
    report: 'True '
    require_failover: y
    restart_containers: 1
    rules: '[{"type": "only_on", "guests": ["100"], "nodes": "A, C"}]'
    run_on: controller
    shapes: '- {memory: 4GiB, cpus: 2}'
    stand_ins: false
    start_over: false
    stop_starting: 1h
    stopped_guests: all
    storage_ceiling: 85
    storage_map: '{}'
    strategy: pack
    target_spread: 5
    trigger_spread: 7.5
    vcpu_ratio: 4
    vm_options: '{"ostype": "l26"}'
    when_busy: wait
    """,
    yaml.BaseLoader,
)


def write_play(folder, **contents):
    (folder / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, **contents}]))


@pytest.mark.parametrize("blank", [False, True], ids=["text", "blank"])
def test_every_role_takes_every_variable_from_a_survey(tmp_path, blank):
    (tmp_path / "nothing.yml").write_text("[]")
    write_play(tmp_path, roles=[f"evenkeel.cluster.{role}" for role in ROLES])
    guests = [vm(100 + index, "A", 12 - 2 * index) for index in range(4)]
    with serve(cluster(*guests, nodes="ABCD")) as sim:
        answers = ANSWERS | {"validate_certs": "true"} | {name: str(value) for name, value in sim.options.items()}
        survey = {
            name: "" if blank else answers[name.removeprefix(f"{role}_")]
            for role in (*ROLES, "report")
            for name in blank_survey(role).keys() - {*NEEDED, "report_plan"}
        }

        run = run_playbook("play.json", cwd=tmp_path, env=sim.env if blank else {}, variables=survey | NEEDED)

        assert run.status == 0 and "[DEPRECATION" not in run.output, run.output
        assert len(set(sim.locations().values())) > 2
        assert {move.target for move in sim.migrations if move.vmid == 100} == {"A", "C"}
        assert (tmp_path / "plan.html").exists() == ("with E and without C" in run.output) != blank
        assert_safe(sim)


def test_a_switch_that_is_neither_true_nor_false_is_refused_by_name(tmp_path):
    write_play(tmp_path, tasks=yaml.safe_load(setting.EXAMPLES))

    shown = run_playbook("play.json", cwd=tmp_path, variables={"drain_rules": "", "evenkeel_rules": ["kept"]})
    refused = run_playbook("play.json", cwd=tmp_path, variables={"show_rules": "ture"})

    assert shown.status == 0 and '"kept"' in shown.output, shown.output
    assert refused.status != 0 and "show_rules: 'ture' is neither true nor false" in refused.output
