import json
import shutil

import yaml

from support.examples import module_examples, page_examples
from support.health import ask_agent, fake_systemctl, run_role
from support.playbook import run_modules, run_playbook
from support.shared import ROOT
from support.surveys import blank_survey

NHC_CONF = ROOT / "tests/unit/health/samples/nhc.conf"


def test_health_info_in_check_mode(tmp_path):
    (tmp_path / "said").write_text("{{ 7 * 7 }} <b>\n")
    checks = [
        {"type": "command", "command": "sleep 60", "timeout": "0.2"},
        {"type": "file", "path": str(tmp_path / "said"), "reject": "7", "action": "warn"},
        {"type": "cpu_partition", "action": "warn"},
        {"type": "mount", "path": "/proc"},
    ]
    calls = [{"checks": checks}, {"checks": [{"type": "spcae"}]}, {"checks": []}]
    found, misspelled, empty = run_modules([("health_info", call) for call in calls], "--check", cwd=tmp_path)
    assert [check["status"] for check in found["checks"]] == ["fail", "warn", "warn", "pass"]
    assert (found["healthy"], found["changed"], found["failed"]) == (False, False, False)
    assert found["checks"][1]["message"] == "the file has the line: {{ 7 * 7 }} <b>"
    assert "partition" in found["checks"][2]["message"]
    assert misspelled["msg"] == "check 1: unknown type 'spcae'. Did you mean space?"
    assert "at least one check" in empty["msg"]


def test_the_examples_of_the_modules_and_the_filter(tmp_path):
    from ansible_collections.evenkeel.cluster.plugins.filter import from_nhc

    shutil.copy(NHC_CONF, tmp_path)
    places = {"prefix": str(tmp_path), "config_file": f"{tmp_path}/health.json", "state_dir": f"{tmp_path}/state"}
    tasks = module_examples("health_info") + module_examples("health_agent") + yaml.safe_load(from_nhc.EXAMPLES)
    tasks += yaml.safe_load(page_examples("docs/from-nhc.md")[-1])
    play = {"hosts": "localhost", "gather_facts": False, "module_defaults": {"evenkeel.cluster.health_agent": places}}
    (tmp_path / "play.json").write_text(json.dumps([{**play, "tasks": tasks}]))
    run = run_playbook("play.json", cwd=tmp_path)
    assert (run.status, "changed=3" in run.output, "7 lines converted, 1 not" in run.output) == (0, True, True), (
        run.output
    )
    assert yaml.safe_load((tmp_path / "health_checks.yml").read_text())["health_checks_checks"][0]["type"] == "mount"


def test_the_role_with_survey_strings_an_nhc_conf_and_a_baseline(tmp_path):
    (tmp_path / "nhc.conf").write_bytes(
        b"\xef\xbb\xbf# caf\xe9\r\n" + NHC_CONF.read_bytes() + b"* || check_cmd_output -m '{{ 7 }}*' echo '{{ 7 }}'\r\n"
    )
    settings = {
        "checks": "- {type: mount, path: /proc}",
        "environment": "{LANG: C}",
        "nhc_conf": str(tmp_path / "nhc.conf"),
        "nhc_program": "true",
        "nhc_keep_actions": "false",
        "baseline_from": "node",
        "baseline_refresh": "false",
        "fail_after": "1",
        "max_relapses": 0,
        "verify": "true",
    }
    first = run_role(tmp_path, **settings)
    assert (first.status, "line 14: not converted: check_gpu_xid" in first.output) == (0, True), first.output
    assert "no_log" not in first.output
    results = {check["name"]: check["status"] for check in ask_agent(tmp_path / "sbin/evenkeel-health")[1]["checks"]}
    assert {results[name] for name in ("mount /proc", "file /etc/passwd", "command echo", "nhc true", "cpus")} == {
        "pass"
    }

    # The node has lost a CPU since its baseline was taken, and another run must not make that the norm.
    config = json.loads((tmp_path / "health.json").read_text())
    assert config["max_relapses"] == "0"
    config["baseline"]["checks"][0]["threads"] += 1
    (tmp_path / "health.json").write_text(json.dumps(config, indent=2) + "\n")
    again = run_role(tmp_path, **settings)
    assert ("changed=0" in again.output, "cpus fails now" in again.output) == (True, True), again.output
    refreshed = run_role(tmp_path, "--check", "--diff", **{**settings, "baseline_refresh": "yes"})
    assert ("changed=1" in refreshed.output, "cpus fails now" in refreshed.output) == (True, False), refreshed.output


def test_the_examples_of_the_checks(tmp_path):
    (checks,) = map(yaml.safe_load, page_examples("docs/health-checks.md"))
    checks = [{**check, "hosts": "*"} for check in checks]
    (found,) = run_modules([("health_info", {"checks": checks})], cwd=tmp_path, env=fake_systemctl(tmp_path))
    assert [check["type"] for check in found["checks"]] == [check["type"] for check in checks]
    assert not [check for check in found["checks"] if "could not be checked" in check["message"]]


def test_the_timer_is_started_and_taken_away_and_names_stay_text(tmp_path):
    name = "{{ 7 * 7 }} {% x %} \"a\" 'b' 100%s \\ <b>\n$(id)"
    shown = name.replace("\n", " ")
    (tmp_path / "checks.yml").write_text(
        f"health_checks_checks: [{{type: command, name: &a !unsafe {json.dumps(name)}, command: [ls, *a]}}]"
    )
    env, log = fake_systemctl(tmp_path), tmp_path / "systemctl.log"
    settings = {"env": env, "textfile": str(tmp_path / "a.prom"), "fail_after": 1}

    first = run_role(tmp_path, "-e", "@checks.yml", trigger="timer", **settings)
    assert (first.status, "{{ 7 * 7 }}" in first.output) == (0, True), first.output
    assert {"daemon-reload", "restart evenkeel-health.timer"} <= set(log.read_text().splitlines())
    assert json.loads((tmp_path / "health.json").read_text())["checks"][0]["command"] == ["ls", name]
    assert ask_agent(tmp_path / "sbin/evenkeel-health")[1]["reason"].startswith(f"{shown}: exit status 2")
    label = shown.replace("\\", "\\\\").replace('"', '\\"')
    assert f'evenkeel_health_check_status{{check="{label}"}} 2' in (tmp_path / "a.prom").read_text().splitlines()

    other = run_role(tmp_path, "-e", "@checks.yml", **settings)
    assert (other.status, list((tmp_path / "units").iterdir())) == (0, []), other.output
    assert "stop evenkeel-health.timer" in log.read_text().splitlines()


def test_a_blank_field_means_the_default(tmp_path):
    blank = {name.removeprefix("health_checks_"): "" for name in blank_survey("health_checks")}
    settings = {**blank, "checks": "[{type: mount, path: /proc}]"}
    run = run_role(tmp_path, "--check", "--diff", "-v", env=fake_systemctl(tmp_path), **settings)
    assert run.status == 0, run.output
    for expected in ('"program": "/usr/local/sbin/evenkeel-health"', '"interval": 60', '"name": "mount /proc"'):
        assert expected in run.output
    assert "+++ after: /etc/systemd/system/evenkeel-health.timer" in run.output
