"""Answer capacity questions about a cluster, as plain data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..._errors import EvenkeelError
from ..._model.cluster import Cluster
from ..._model.loading import plan_to_json
from ..._model.policy import Policy
from ..constraints.layout import Layout
from ..constraints.rules import node_domains
from ..fitting.failover import FailoverCheck
from ..fitting.outages import Outage
from ..fitting.packing import Packing
from ..options import lower_keys, words
from ..placing.wishes import Wish, read_wishes
from .emptying import find_emptiable
from .headroom import headroom, typical_shape
from .scenario import with_nodes, without_nodes

TOPICS = ("failover", "room", "emptiable")
MOST_SHAPES = 20
# Finding a reason asks every node, so only so many guests of each answer get their own.
MOST_EXPLAINED = 5
_VERDICTS = ("proven", "unknown", "impossible")

Answer = dict[str, Any]


@dataclass
class Questions:
    topics: list[str] = field(default_factory=lambda: list(TOPICS))
    shapes: list[Wish] = field(default_factory=list)
    keep_failover: bool = True
    add_nodes: list[Any] = field(default_factory=list)
    remove_nodes: list[str] = field(default_factory=list)


def read_questions(options: dict[str, Any]) -> Questions:
    topics = [word.lower() for word in words(options.get("questions") or list(TOPICS), "questions")]
    if unknown := [topic for topic in topics if topic not in TOPICS]:
        raise EvenkeelError(f"questions: {unknown[0][:60]!r} is not one of {', '.join(TOPICS)}.")
    entries = [{"name": f"shape {n}", **lower_keys(entry)} for n, entry in enumerate(options.get("shapes") or [], 1)]
    if len(entries) > MOST_SHAPES:
        raise EvenkeelError(f"shapes: {len(entries)} shapes are more than the limit of {MOST_SHAPES}.")
    if any(entry.keys() & {"count", "vmid"} for entry in entries):
        raise EvenkeelError("shapes: a shape has no count and no vmid.")
    shapes = read_wishes(entries, "shapes")
    if empty := [shape.names[0] for shape in shapes if not shape.memory]:
        raise EvenkeelError(f"shapes: {empty[0]}: memory must be more than 0.")
    removed = words(options.get("remove_nodes") or [], "remove_nodes")
    return Questions(topics, shapes, options.get("keep_failover", True), options.get("add_nodes") or [], removed)


def answer(cluster: Cluster, policy: Policy, questions: Questions) -> Answer:
    questions = replace(questions, shapes=questions.shapes or [typical_shape(cluster)])
    # Mistakes in these options are found before any long search.
    what_if = _what_if(cluster, policy, questions) if questions.add_nodes or questions.remove_nodes else None
    return {**_answers(cluster, policy, questions), "what_if": what_if, "unchecked": cluster.unchecked}


def _answers(cluster: Cluster, policy: Policy, questions: Questions) -> Answer:
    check = FailoverCheck(cluster, policy)
    answers: Answer = {"notes": list(dict.fromkeys(check.model.notes))}
    if "failover" in questions.topics:
        answers["failover"] = _failover(check)
    if "room" in questions.topics:
        answers["room"] = [headroom(cluster, policy, shape, questions.keep_failover) for shape in questions.shapes]
    if "emptiable" in questions.topics:
        keeping = questions.keep_failover and check.proven()
        found = find_emptiable(cluster, policy, check if keeping else None)
        answers["emptiable"] = {
            "nodes": {
                cluster.nodes[each.dead.argmax()].name: _verdict(each.packing, each.usable) for each in found.alone
            },
            "together": found.plan.subject_nodes if found.plan else [],
            "hindrance": found.hindrance,
            "keeps_failover": keeping,
            "plan": found.plan and plan_to_json(found.plan),
        }
    return answers


def _what_if(cluster: Cluster, policy: Policy, questions: Questions) -> Answer:
    grown, policy = with_nodes(cluster, policy, questions.add_nodes)
    changed, packing = without_nodes(grown, policy, questions.remove_nodes)
    outcome = {
        "added": [node.name for node in grown.nodes[len(cluster.nodes) :]],
        "removed": sorted(packing.layout.model.leaving),
        **_verdict(packing, packing.layout.model.open),
    }
    if changed:
        outcome |= _answers(changed, policy, questions)
        # It would start from a cluster that does not exist.
        outcome.get("emptiable", {}).pop("plan", None)
    return outcome


def _failover(check: FailoverCheck) -> Answer:
    model = check.model
    online = np.array([node.online for node in model.nodes])
    names = [node.name for node in model.nodes if node.online]
    by_node = _failures(check, names, np.eye(len(online), dtype=bool)[online])
    domains = {}
    for kind, sets in model.policy.domains.items():
        numbers = np.array(node_domains(model.cluster, model.policy, kind, "domains"))
        found = _failures(check, list(sets), (numbers == np.arange(len(sets))[:, None]) & online)
        domains[kind] = {**_overall(found), "members": found}
    return {**_overall(by_node), "nodes": by_node, "domains": domains}


def _overall(failures: dict[str, Answer]) -> Answer:
    return {key: _worst(each[key] for each in failures.values()) for key in ("verdict", "others")}


def _worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=_VERDICTS.index, default="proven")


def _failures(check: FailoverCheck, names: list[str], dead_sets: np.ndarray) -> dict[str, Answer]:
    return {name: _failure(check, outage) for name, outage in zip(names, check.failures(dead_sets))}


def _failure(check: FailoverCheck, outage: Outage) -> Answer:
    rest = _verdict(outage.packing, outage.usable)
    stranded = []
    if outage.stranded.size:
        stranded = _left_out(check.without(outage.dead), outage.stranded.tolist(), outage.usable, stranded=True)
    return {
        "verdict": "impossible" if stranded else rest["verdict"],
        "others": rest["verdict"],
        "left_out": stranded + [guest | {"stranded": False} for guest in rest["left_out"]],
    }


def _verdict(packing: Packing | None, usable: np.ndarray) -> Answer:
    if packing is None or not packing.left_out:
        return {"verdict": "proven", "left_out": []}
    left_out = _left_out(packing.layout, packing.left_out, usable)
    return {"verdict": "impossible" if packing.impossible else "unknown", "left_out": left_out}


def _left_out(layout: Layout, units: list[int], usable: np.ndarray, **marks: bool) -> list[Answer]:
    model, nodes, found = layout.model, np.flatnonzero(usable).tolist(), []
    explained = 0
    for unit in units:
        reason = "; ".join(model.why_tied(unit))
        if not reason:
            explained += 1
            reason = layout.why_stuck(unit, nodes) if explained <= MOST_EXPLAINED else "no other node can take it"
        found += [
            {"vmid": guest.vmid, "name": guest.name, "reason": reason, **marks} for guest in model.guests_of(unit)
        ]
    return found
