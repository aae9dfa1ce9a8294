"""What the CPU modules share: their common options, and how they report."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._errors import EvenkeelError

SET_OPTIONS: dict[str, Any] = {
    "reserved": {"type": "raw"},
    "shared": {"type": "raw"},
    "exclusive": {"type": "raw"},
    "near_nic": {"type": "str"},
}
APPLY_OPTIONS: dict[str, Any] = {
    **SET_OPTIONS,
    "cpu_plan": {"type": "dict"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}
POLICY_OPTIONS: dict[str, Any] = {
    "strict_reservation": {"type": "bool", "default": True},
    "full_pcpus_only": {"type": "bool"},
    "policy_options": {"type": "list", "elements": "str"},
    "topology_policy": {"type": "str", "choices": ["none", "best-effort", "restricted", "single-numa-node"]},
    "topology_scope": {"type": "str", "choices": ["container", "pod"]},
    "protect_shared_pool": {"type": "bool", "default": True},
}


def report(module: Any, work: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    """End an AnsibleModule with the work's result, or with its error."""
    # An AWX survey gives "" for a field left empty.
    options = {name: None if value == "" else value for name, value in module.params.items()}
    try:
        result = work(options)
    except EvenkeelError as error:
        module.fail_json(msg=str(error), **error.details)
    if "changed" in result:
        result["change_due"] = result["changed"]
    module.exit_json(**result)
