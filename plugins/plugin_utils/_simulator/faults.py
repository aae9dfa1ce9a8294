"""Faults that a scenario lists, for users who rehearse from a playbook."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...module_utils._errors import EvenkeelError
from .migration import FAILURE_KINDS
from .state import Fault

if TYPE_CHECKING:
    from .simulator import Simulator


def schedule(simulator: Simulator, fault: Fault, where: str) -> None:
    vmid, node = fault.vmid or 0, fault.node
    actions: dict[str, Callable[[], object]] = {
        "fail_migration": lambda: simulator.fail_migration(fault.vmid, fault.cause, fault.how),
        "drop_ha_request": lambda: simulator.drop_ha_request(fault.vmid),
        "fail_request": lambda: simulator.fail_request(
            fault.method.upper(), fault.path, fault.status, times=fault.times
        ),
        "lose_reply": lambda: simulator.lose_reply(fault.method.upper(), fault.path, times=fault.times),
        "expire_tickets": simulator.expire_tickets,
        "kill_node": lambda: simulator.kill_node(node),
        "reboot_node": lambda: simulator.reboot_node(node),
        "migrate": lambda: simulator.migrate(vmid, node),
    }
    if fault.kind not in actions:
        raise EvenkeelError(f"{where}: kind is one of {', '.join(actions)}, not {fault.kind!r}.")
    if problem := _problem(simulator, fault):
        raise EvenkeelError(f"{where}: {problem}.")
    if fault.after_moves:
        simulator.before("POST", "/migrate$", actions[fault.kind], skip=fault.after_moves)
    else:
        actions[fault.kind]()


def _problem(simulator: Simulator, fault: Fault) -> str:
    if (fault.vmid is not None or fault.kind == "migrate") and fault.vmid not in simulator.world.guests:
        return f"the cluster has no guest {fault.vmid}"
    if fault.kind in ("kill_node", "reboot_node", "migrate") and fault.node not in simulator.world.nodes:
        return f"the cluster has no node {fault.node!r}"
    if fault.how not in FAILURE_KINDS:
        return f"how is one of {', '.join(FAILURE_KINDS)}, not {fault.how!r}"
    if not 400 <= fault.status <= 599:
        return "status must be from 400 to 599"
    try:
        re.compile(fault.path)
    except re.error as error:
        return f"path is not a regular expression: {error}"
    return ""
