import re
import shlex

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.resources import PartialView
from support.examples import page_examples
from support.reading import read
from support.simulator import cluster, simulate, vm

DESCRIPTION = cluster(
    vm(100, "A", pool="prod", ha=True, config={"hostpci0": "mapping=gpu"}),
    vm(105, "B", status="stopped"),
    mappings=[{"name": "gpu", "nodes": {"A": 1}}],
)


def documented_role(name):
    (line,) = (
        line for line in "".join(page_examples("docs/privileges.md", "sh")).splitlines() if f"add {name} " in line
    )
    return re.split("[ ,]", shlex.split(line)[-1])


AUDIT = documented_role("EvenkeelRead")


def read_with(acl):
    with simulate(DESCRIPTION) as sim:
        sim.add_token("few@pve!t", "secret", acl)
        return read(sim, api_token_id="few@pve!t", api_token_secret="secret"), read(sim)


def test_the_documented_role_sees_all_that_an_administrator_does():
    limited, full = read_with({"/": AUDIT})
    assert limited == full


@pytest.mark.parametrize("privilege", AUDIT)
def test_each_of_its_privileges_is_needed(privilege):
    with pytest.raises(PartialView, match=f"lacks {privilege} on /"):
        read_with({"/": [each for each in AUDIT if each != privilege]})


@pytest.mark.parametrize(
    ("narrower", "missing"),
    [
        ({"/vms/105": []}, "VM.Audit on /vms/105"),
        ({"/vms/100": ["VM.Migrate"]}, "VM.Audit on /vms/100"),
        ({"/vms": [], "/vms/100": AUDIT}, "VM.Audit on /vms"),
        ({"/nodes/B": []}, "/nodes/B, Sys.Audit"),
        ({"/storage/shared": []}, "Datastore.Audit on /storage/shared"),
        ({"/sdn/zones/localnetwork": []}, "SDN.Audit on /sdn/zones/localnetwork/vmbr0"),
        ({"/mapping/pci/gpu": []}, "Mapping.Audit on /mapping/pci/gpu"),
        ({"/": []}, "Sys.Audit on /, "),
    ],
)
def test_a_hidden_part_is_refused_by_name(narrower, missing):
    with pytest.raises(PartialView, match=missing):
        read_with({"/": AUDIT, **narrower})


def test_a_hidden_storage_that_no_guest_uses_is_no_fault():
    assert "local" not in read_with({"/": AUDIT, "/storage/local": []})[0].nodes[0].storages


def test_without_metrics_it_says_what_it_could_not_check():
    with simulate(DESCRIPTION) as sim:
        sim.fail_request("GET", "metrics/export", 501)
        assert read(sim).unchecked == ["guests hidden by NoAccess"]
