"""The answers of capacity_info as plain text."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ..module_utils._planner.constraints.layout import name_some
from ..module_utils._sizes import MIB, format_size
from ._preview import listed, wrapped

Answer = dict[str, Any]

_VERDICTS = {"proven": "yes, proven", "impossible": "NO, proven impossible", "unknown": "UNKNOWN, no way was found"}
_NAMED_NODES = 12


def render_capacity(answers: Answer, cluster_name: str | None) -> str:
    sections = [wrapped("Capacity" + (f" of {cluster_name}" if cluster_name else "")), *_sections(answers)]
    if what_if := answers["what_if"]:
        changes = [
            f"{word} {name_some(what_if[key])}"
            for word, key in (("with", "added"), ("without", "removed"))
            if what_if[key]
        ]
        sections.append(wrapped(f"== The same, {' and '.join(changes) or 'unchanged'} =="))
        if what_if["removed"]:
            heading = f"Do the guests fit on the nodes that remain? {_VERDICTS[what_if['verdict']]}."
            sections.append(_with_list(heading, _guests(what_if["left_out"])))
        sections += _sections(what_if)
    sections.append(listed("Notes:", answers["notes"]))
    sections.append(wrapped(f"Not checked: {', '.join(answers['unchecked'])}.") if answers["unchecked"] else [])
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _sections(answers: Answer) -> list[list[str]]:
    sections = []
    if failover := answers.get("failover"):
        sections.append(_failover("node", failover, failover["nodes"]))
        sections += [_failover(kind, found, found["members"]) for kind, found in failover["domains"].items()]
    sections.append(listed("Room for more guests:", [_room(room) for room in answers.get("room", [])]))
    if "emptiable" in answers:
        sections.append(listed("Nodes that could be emptied:", _emptiable(answers["emptiable"])))
    return sections


def _with_list(heading: str, texts: list[str]) -> list[str]:
    return [*wrapped(heading), *listed("", texts)[1:]]


def _guests(left_out: list[Answer]) -> list[str]:
    by_reason = defaultdict(list)
    for guest in left_out:
        by_reason[guest["reason"]].append(f"{guest['name']} ({guest['vmid']})")
    return [f"{name_some(guests)}: {reason}" for reason, guests in by_reason.items()]


def _failover(kind: str, overall: Answer, failures: dict[str, Answer]) -> list[str]:
    heading = f"Would the guests of any one failed {kind} fit on the others? {_VERDICTS[overall['verdict']]}."
    if overall["others"] == "proven" != overall["verdict"]:
        heading += " All would but these, which no amount of room would help:"
    # Lack of room comes first: it is what buying a node changes.
    ranked = sorted(failures.items(), key=lambda entry: entry[1]["others"] == "proven")
    return _with_list(
        heading, [f"if {name} fails, {text}" for name, each in ranked for text in _guests(each["left_out"])[:3]]
    )


def _room(room: Answer) -> str:
    kept = "" if room["fits_with_failover"] is None else f", or {room['fits_with_failover']:,} with failover kept"
    shape = f"{room['shape']} ({format_size(room['memory'] * MIB)}, {room['cpus']} vCPUs)"
    return f"{shape}: {room['fits']:,} more{kept}. The limit: {room['runs_out']}."


def _emptiable(emptiable: Answer) -> list[str]:
    nodes = emptiable["nodes"]
    alone = [name for name, each in nodes.items() if each["verdict"] == "proven"]
    kept = ", with failover kept" if emptiable["keeps_failover"] else ""
    together = name_some(emptiable["together"], _NAMED_NODES) or ". ".join(
        filter(None, ["none", emptiable["hindrance"]])
    )
    return [
        f"any one of: {name_some(alone, _NAMED_NODES)}" if alone else "none",
        *([f"at once{kept}: {together}"] if alone else []),
        *(f"not {name}, for {_guests(each['left_out'])[0]}" for name, each in nodes.items() if each["left_out"]),
    ]
