"""The main job and its guides, through ansible-playbook against the simulator."""

import html
import json
import shlex

import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json
from support import clusters
from support.examples import module_examples, page_examples
from support.playbook import run_modules, run_playbook
from support.simulator import assert_safe, cluster, ct, serve, vm

PLAYBOOK = "evenkeel.cluster.rebalance"


def uneven(**fields):
    return cluster(*(vm(100 + i, "A", 8) for i in range(4)), ct(200, "A", 4), nodes="AB", **fields)


def test_preview_then_run_then_nothing_and_no_secret_shows(tmp_path):
    with serve(uneven()) as sim:
        secret = sim.options["api_token_secret"]
        preview = run_playbook(PLAYBOOK, "--check", "--diff", "-vvv", cwd=tmp_path, env=sim.env)
        assert preview.status == 0 and "changed=1" in preview.output, preview.output
        assert "2 moves (16.0 GiB to copy)" in preview.output and not sim.writes

        (tmp_path / "vars.json").write_text(json.dumps({f"rebalance_{k}": str(v) for k, v in sim.options.items()}))
        run = run_playbook(
            PLAYBOOK, "-vvv", "-e", "@vars.json", cwd=tmp_path, variables={"rebalance_when_busy": "wait"}
        )
        assert run.status == 0 and "dry run" not in run.output.lower(), run.output
        assert list(sim.locations().values()).count("B") == 2

        again = run_playbook(PLAYBOOK, cwd=tmp_path, env=sim.env)
        assert "changed=0" in again.output and "Balanced" in again.output
        assert secret not in preview.output + run.output
        assert_safe(sim)


def test_the_readmes_and_the_guides_commands_run(tmp_path):
    *exports, first_run = page_examples("README.md", "console")[2].splitlines()
    names = [word.partition("=")[0] for line in exports for word in line.split()[1:]]
    with serve(uneven()) as sim:
        env = {name: sim.env[name] for name in (*names, "PROXMOX_PORT")}
        for line in dict.fromkeys([first_run, *page_examples("docs/rebalance.md", "console")[0].splitlines()]):
            run = run_playbook(*shlex.split(line)[1:], cwd=tmp_path, env=env)
            assert run.status == 0 and "2 moves" in run.output, run.output
            assert bool(sim.migrations) != ("--check" in line)


def test_the_command_for_proxlb_users_previews_with_their_file(tmp_path):
    (tmp_path / "proxlb.yaml").write_text("balancing: {balance_types: [vm, ct], balanciness: 5, parallel: true}")
    with serve(uneven()) as sim:
        run = run_playbook(*shlex.split(*page_examples("docs/from-proxlb.md", "sh"))[1:], cwd=tmp_path, env=sim.env)
        assert run.status == 0 and "parallel" in run.output and "(target 2.5)" in run.output, run.output
        assert not sim.writes


def test_the_examples_of_the_module_and_the_guide_run(tmp_path):
    plays = [{"hosts": "localhost", "gather_facts": False, "tasks": module_examples("rebalance_plan")}]
    (tmp_path / "examples.yml").write_text(
        yaml.safe_dump(plays + yaml.safe_load(page_examples("docs/rebalance.md")[0]))
    )

    with serve(uneven()) as sim:
        run = run_playbook("examples.yml", cwd=tmp_path, env=sim.env)

        assert run.status == 0 and sim.migrations, run.output
        assert_safe(sim)


def test_the_guides_two_clusters_run_side_by_side(tmp_path):
    inventory = yaml.safe_load(page_examples("docs/rebalance.md")[1])
    with serve(uneven(identity="north")) as north, serve(uneven(identity="south")) as south:
        for name, sim in (("north", north), ("south", south)):
            inventory["clusters"]["hosts"][name]["evenkeel_api"] = sim.options
        (tmp_path / "clusters.yml").write_text(yaml.safe_dump(inventory))

        run = run_playbook(*shlex.split(page_examples("docs/rebalance.md", "console")[1])[1:], "-vvv", cwd=tmp_path)

        assert run.status == 0 and north.migrations and south.migrations, run.output
        assert north.options["api_token_secret"] not in run.output


def test_the_guides_rules_with_survey_strings_and_a_name_that_looks_like_a_template(tmp_path):
    guests = [clusters.vm(101 + i, "pve1", 4, tags=["db"] * (i < 2), name="{{ 6 * 7 }}") for i in range(4)]
    snapshot = cluster_to_json(clusters.cluster([f"pve{n}" for n in range(1, 5)], guests))
    (tmp_path / "saved.json").write_text(json.dumps(snapshot))
    (tmp_path / "rules.yml").write_text(page_examples("docs/rules.md")[0])
    survey = (
        "rebalance_cluster=saved.json rebalance_keep_failover=no rebalance_max_moves=9 rebalance_balance=Memory,cpu"
    )

    run = run_playbook(PLAYBOOK, "-e", "@rules.yml", "-e", survey, "-e", "rebalance_report=true", cwd=tmp_path)

    assert run.status == 0 and "repairs rule databases" in run.output, run.output
    assert "{{ 6 * 7 }} (102)" in run.output
    assert "{{ 6 * 7 }}" in html.unescape((tmp_path / "evenkeel-report.html").read_text())


def test_bad_input_gets_one_clear_error(tmp_path):
    good = cluster_to_json(clusters.cluster("AB", [clusters.vm(1, "A", 1)]))
    (tmp_path / "cut.json").write_text(json.dumps(good)[:40])
    cases = {
        "cut.json": {"cluster": "cut.json"},
        "missing.json": {"cluster": "missing.json"},
        "no node 'Z'": {"cluster": good, "exclude_nodes": "Z"},
        "unknown option target": {"cluster": good, "target": 3},
        "rules: the text is not valid YAML at line": {"cluster": good, "rules": "- {type: apart"},
        "rule db: the type 'near'": {"cluster": good, "rules": "- {name: db, type: near, guests: [1]}"},
        "max_moves": {"cluster": good, "max_moves": "few"},
    }

    results = run_modules([("rebalance_plan", options) for options in cases.values()], cwd=tmp_path)

    for cause, result in zip(cases, results):
        assert result["failed"] and cause in result["msg"], result


def test_the_demo_evens_out_its_cluster_and_writes_a_report(tmp_path):
    run = run_playbook("evenkeel.cluster.demo", cwd=tmp_path, env={"PROXMOX_HOST": "127.0.0.1:1"})

    assert run.status == 0 and "Balanced: the memory spread" in run.output, run.output
    assert page_examples("README.md", "text")[0] in run.output
    assert "<html" in (tmp_path / "evenkeel-report.html").read_text()
