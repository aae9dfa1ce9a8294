"""A role's variables are documented, and its API options reach its modules."""

import json
import re

import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.lookup import api_options
from support.playbook import run_playbook
from support.shared import ROOT
from support.simulator import cluster, serve, vm

ROLES = sorted(path.parent.parent for path in ROOT.glob("roles/*/meta/argument_specs.yml"))
SETTERS = ("vars", "ansible.builtin.set_fact")


def pairs(value):
    """Every key and its value, however deep in a YAML document."""
    if isinstance(value, dict):
        yield from value.items()
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from pairs(item)


def keys_of(path):
    return set(yaml.safe_load(path.read_text()) or {}) if path.exists() else set()


@pytest.fixture(scope="module")
def internal():
    """The variables that roles set for themselves or for one another."""
    names = {name for role in ROLES for name in keys_of(role / "vars/main.yml")}
    for key, value in pairs([yaml.safe_load(path.read_text()) for path in ROOT.glob("roles/*/tasks/*.yml")]):
        if key in SETTERS:
            names.update(value)
        elif key in ("register", "loop_var"):
            names.add(value)
    return names


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_the_argument_specs_cover_the_variables_that_a_role_reads(role, internal):
    specs = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
    documented = {name for entry in specs.values() for name in entry["options"]}
    text = "".join(path.read_text() for folder in ("tasks", "templates", "vars") for path in role.glob(f"{folder}/*"))
    # After a dot it is an attribute, or a module such as evenkeel.cluster.drain_plan.
    read = set(re.findall(rf"(?<![\w.]){role.name}_\w+", text))
    assert (read - internal | keys_of(role / "defaults/main.yml")) - documented == set()


def test_the_lookups_example_prefers_the_roles_variable_to_evenkeel_api_and_that_to_the_environment(tmp_path):
    play = {"hosts": "localhost", "gather_facts": False, "tasks": yaml.safe_load(api_options.EXAMPLES)}
    (tmp_path / "play.json").write_text(json.dumps([play]))
    with serve(cluster(vm(100, "A"))) as meant, serve(cluster(vm(200, "A"))) as other:
        variables = {
            "evenkeel_api": {**meant.options, "api_token_secret": "outdated"},
            "rebalance_api_token_secret": "{{ secret }}",
            "rebalance_api_host": "",
            "secret": meant.options["api_token_secret"],
        }
        run = run_playbook("play.json", cwd=tmp_path, env=other.env, variables=variables)
        assert run.status == 0, run.output
        assert meant.requests and not other.requests
