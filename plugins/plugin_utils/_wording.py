"""What the text preview and the HTML report both say about a plan."""

from __future__ import annotations

from datetime import datetime, timezone

from ..module_utils._model.plan import NAMED_GUESTS, Blocked, Move, NodeLoad, Plan, Spread
from ..module_utils._sizes import count_of, format_size

_YEAR_9999 = 253_370_764_800


def printable(text: str) -> str:
    """One line, with terminal escapes and other invisible characters spelled out."""
    line = " ".join(text.split())
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def resource_name(resource: str) -> str:
    return "CPU" if resource == "cpu" else resource.capitalize()


def resources(plan: Plan) -> list[str]:
    """Every resource that some node reports, memory first."""
    found = dict.fromkeys(resource for node in plan.nodes for resource in node.before)
    return sorted(found, key=lambda resource: resource != "memory")


def title(plan: Plan) -> str:
    cluster = f" for {plan.cluster_name}" if plan.cluster_name else ""
    return f"{plan.kind.capitalize()} plan{cluster}"


def read_at(plan: Plan) -> str:
    if plan.taken_at is None or plan.taken_at > _YEAR_9999:
        return ""
    return f"as read at {datetime.fromtimestamp(plan.taken_at, timezone.utc):%Y-%m-%d %H:%M} UTC"


def spread_name(spread: Spread) -> str:
    return f"{resource_name(spread.resource)} spread" + (f" in {spread.group}" if spread.group else "")


def mode_name(move: Move) -> str:
    return "RESTARTS" if move.mode == "restart" else move.mode


def side_effects(move: Move) -> list[str]:
    disk = [f"COPIES {format_size(move.disk)} of disk"] if move.disk else []
    return disk + ([] if move.follows is None else [f"HA moves it with {move.follows}"])


def copied_memory(move: Move) -> int:
    """Only a live move sends its memory."""
    return move.memory if move.mode == "live" else 0


def totals(plan: Plan) -> str:
    sizes = {"memory": sum(map(copied_memory, plan.moves)), "local disk": sum(move.disk for move in plan.moves)}
    copied = " and ".join(f"{format_size(size)} of {what}" for what, size in sizes.items() if size)
    waves = len({move.wave for move in plan.moves})
    restarts = sum(move.mode == "restart" for move in plan.moves)
    return (
        f"{count_of(len(plan.moves), 'move')} in {count_of(waves, 'wave')}"
        + (f", copying {copied}. " if copied else ". ")
        + (f"{count_of(restarts, 'container')} will restart." if restarts else "No guest restarts.")
    )


def distance_from_bound(plan: Plan) -> str:
    if plan.optimal:
        return "proven optimal"
    if plan.lower_bound <= 0:
        return "no lower bound is known"
    if plan.cost <= plan.lower_bound:
        return "equal to the lower bound"
    excess = max(0.1, 100 * (plan.cost / plan.lower_bound - 1))
    return f"{excess:,.1f}% above the lower bound of {plan.lower_bound:,.1f}"


def cost_verdict(plan: Plan) -> str:
    return f"Cost {plan.cost:,.1f} (GiB to copy, plus a charge for each move): {distance_from_bound(plan)}."


def node_remark(node: NodeLoad) -> str:
    return "; ".join(filter(None, [node.group and f"group {node.group}", node.outside]))


def blocked_text(blocked: Blocked) -> str:
    names = (blocked.guests or [str(vmid) for vmid in blocked.vmids])[:NAMED_GUESTS]
    unnamed = max(len(blocked.vmids), len(blocked.guests)) - len(names)
    guests = ", ".join(names) + (f" and {unnamed:,} more" if unnamed else "")
    if guests in blocked.reason:
        return blocked.reason
    return (
        f"{guests}: {blocked.reason}" if blocked.kind == "guest" else f"{blocked.reason.rstrip('.')}. Guests: {guests}"
    )
