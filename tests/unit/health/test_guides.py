import re

import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks.catalog import KINDS, read_checks
from support.examples import page_examples
from support.shared import ROOT


def test_the_reference_lists_every_type_and_option():
    table = (ROOT / "docs/health-checks.md").read_text().partition("## Types")[2]
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*?)\|", table, re.MULTILINE))
    assert {name: set(re.findall(r"`(\w+)`", row)) for name, row in rows.items()} == {
        name: set(kind.readers) for name, kind in KINDS.items()
    }
    assert {name: tuple(re.findall(r"\*\*`(\w+)`", row)) for name, row in rows.items()} == {
        name: kind.required for name, kind in KINDS.items()
    }


def test_the_examples_are_valid():
    (checks,) = map(yaml.safe_load, page_examples("docs/health-checks.md"))
    assert len(read_checks(checks, hostname="gpu07")) == len(checks)
    known = yaml.safe_load((ROOT / "roles/health_checks/defaults/main.yml").read_text())
    for page in ("docs/health.md", "docs/from-nhc.md"):
        variables = yaml.safe_load(page_examples(page)[0])
        assert read_checks(variables.get("health_checks_checks", checks))
        assert set(re.findall(r"health_checks_\w+", (ROOT / page).read_text())) <= {*known, "health_checks_hosts"}
