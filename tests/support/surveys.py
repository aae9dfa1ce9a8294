"""A role's variables as a survey gives them."""

import yaml

from support.shared import ROOT


def blank_survey(*roles):
    """Every variable of these roles, left blank."""
    specs = (yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text()) for role in roles)
    return {name: "" for spec in specs for name in spec["argument_specs"]["main"]["options"]}
