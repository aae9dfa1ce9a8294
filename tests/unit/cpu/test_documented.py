"""The examples that change a host run here against a stand-in; the others run through Ansible."""

from importlib import import_module
from pathlib import Path

import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.cpuset.manage import manage_cpuset
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.drift import find_drift
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.facts import gather_facts
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.guests.manage import manage_guests
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.kubelet.manage import manage_kubelet
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.plan import make_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._controller import documented_options
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._host_yaml import call_with_parsing
from support.cpu import options_for
from support.cpu_host import fake_qm, kubeadm
from support.examples import module_examples, page_examples
from support.shared import ROOT

WORK = {"kubelet_cpu": manage_kubelet, "cpuset": manage_cpuset, "guest_affinity": manage_guests}
FROZEN = Path(__file__).parent / "frozen"


@pytest.fixture
def host(tmp_path):
    host = kubeadm(tmp_path)
    host.programs.update({"update-grub": "", "qm": fake_qm(host)})
    host.add_unit("system.slice/corosync.service")
    host.put({"/etc/pve/qemu-server/100.conf": "cores: 2\n", "/proc/irq/default_smp_affinity": "ff"})
    return host


def run(host, module, given):
    options = options_for(module, **given)
    return call_with_parsing(lambda parsed: WORK[module](host, {**options, "parsed": parsed}, False))


def role_options(role):
    return yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]["main"][
        "options"
    ]


@pytest.mark.parametrize("module", [*WORK, "cpu_plan", "cpu_topology_facts", "cpu_drift_info"])
def test_documented_options_are_the_real_ones(module):
    arguments = import_module(f"ansible_collections.evenkeel.cluster.plugins.modules.{module}").ARGUMENTS
    documented = documented_options(module)
    assert arguments == {
        name: {k: v for k, v in each.items() if k != "description"} for name, each in documented.items()
    }
    if module in WORK:
        assert {f"{module}_{name}" for name in arguments if name != "parsed"} <= set(role_options(module))


@pytest.mark.parametrize("module", WORK)
def test_module_examples(host, module):
    assert all(run(host, module, task[f"evenkeel.cluster.{module}"])["changed"] for task in module_examples(module))


def test_the_guide(host):
    variables = {name: value for text in page_examples("docs/cpu.md") for name, value in yaml.safe_load(text).items()}
    roles = [*WORK, "partition_cpus"]
    assert set(variables) <= {name for role in roles for name in role_options(role)}
    given = {role: {k[len(role) + 1 :]: v for k, v in variables.items() if k.startswith(role)} for role in roles}
    del given["kubelet_cpu"]["drain"]

    planned = make_plan(host, options_for("cpu_plan", **given["partition_cpus"]))

    assert gather_facts(host)["cpu_managers"] == ["systemd", "kubelet", "proxmox"]
    assert planned["preview"] == page_examples("docs/cpu.md", "text")[0].splitlines()
    assert all(run(host, module, {**given[module], "cpu_plan": planned["cpu_plan"]})["changed"] for module in WORK)


def test_records_of_version_1_are_read_and_later_ones_refused(host):
    given = {"kubelet_cpu": {}, "cpuset": {"units": {"corosync": "shared"}}, "guest_affinity": {}}
    for module in WORK:
        run(host, module, given[module])
    host.put({f"/etc/evenkeel/{path.name}": path.read_text() for path in FROZEN.iterdir()})
    assert find_drift(host.root) == []
    assert all(run(host, module, {"state": "absent"})["changed"] for module in WORK)

    host.put({"/etc/evenkeel/cpuset.json": '{"version": 2}'})
    with pytest.raises(EvenkeelError, match="has version 2"):
        find_drift(host.root)
