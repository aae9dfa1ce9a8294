"""The examples in the modules and the guides, as tests run them."""

import re
from importlib import import_module

import yaml

from support.shared import ROOT


def module_examples(module):
    """The tasks in a module's EXAMPLES."""
    return yaml.safe_load(import_module(f"ansible_collections.evenkeel.cluster.plugins.modules.{module}").EXAMPLES)


def page_examples(page, language="yaml"):
    """The text of each fenced block of one language in a page such as docs/rebalance.md."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
