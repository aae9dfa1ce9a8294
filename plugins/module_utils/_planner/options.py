"""Read the options that all planners share, as people type them."""

from __future__ import annotations

import reprlib
from typing import Any

from .._errors import EvenkeelError
from .._model.policy import EVERY_NODE, Policy, Rule, Selector
from .._sizes import parse_size

MOST_RULES = 20_000
MOST_QUERY_CHARACTERS = 2_000

# The keys that each type of rule needs, and those that it may have, besides the common ones.
_RULE_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "together": (set(), set()),
    "apart": (set(), {"from_guests", "domain"}),
    "only_on": ({"nodes"}, set()),
    "never_on": ({"nodes"}, set()),
    "never_move": (set(), set()),
    "drain_only": (set(), set()),
    "coschedule": ({"limit"}, set()),
}
_FLAGS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def read_policy(options: dict[str, Any]) -> Policy:
    """Options that a module lacks, or leaves unset, keep the Policy's defaults."""
    given = {name: value for name, value in options.items() if value is not None}
    rules = given.get("rules", [])
    if len(rules) > MOST_RULES:
        raise EvenkeelError(f"rules: {len(rules)} rules are more than the limit of {MOST_RULES}.")
    policy = Policy(
        memory_reserve=_reserves(given.get("memory_reserve", {})),
        storage_map={
            str(source): one_word(target, "storage_map") for source, target in given.get("storage_map", {}).items()
        },
        exclude_nodes=words(given.get("exclude_nodes", []), "exclude_nodes"),
        rules=[_rule(entry, number) for number, entry in enumerate(rules, 1)],
        domains={str(kind): node_sets(sets, f"domains.{kind}") for kind, sets in given.get("domains", {}).items()},
        **{name: given[name] for name in ("restart_containers", "copy_local_disks") if name in given},
    )
    for name in ("memory_ceiling", "storage_ceiling"):
        # 0.95 is a fraction typed for a percentage far more often than a real wish.
        setattr(policy, name, in_range(given.get(name, getattr(policy, name)), name, 2, 100))
    cpu_ceiling = given.get("cpu_ceiling", policy.cpu_ceiling)
    policy.cpu_ceiling = in_range(cpu_ceiling, "cpu_ceiling", 2, 100) if cpu_ceiling else None
    policy.vcpu_ratio = in_range(given.get("vcpu_ratio", 0), "vcpu_ratio", 0, 1000) or None
    names = [rule.name for rule in policy.rules]
    if len(set(names)) < len(names):
        raise EvenkeelError(f"rules: two rules are named {next(name for name in names if names.count(name) > 1)}.")
    return policy


def in_range(value: float, what: str, low: float, high: float) -> float:
    if not low <= value <= high:
        raise EvenkeelError(f"{what}: {value:g} is not between {low:g} and {high:g}.")
    return value


def words(value: object, what: str) -> list[str]:
    """A list, or the items of one string with commas, as a survey gives."""
    items = value if isinstance(value, list) else one_word(value, what).split(",")
    return [word for item in items if (word := one_word(item, what))]


def node_sets(value: object, what: str) -> dict[str, list[str]]:
    if not isinstance(value, dict):
        raise EvenkeelError(f"{what}: expected names with a list of nodes for each, such as {{r1: [pve1, pve2]}}.")
    return {str(name): words(nodes, f"{what}.{name}") for name, nodes in value.items()}


def one_word(value: object, what: str) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise EvenkeelError(f"{what}: expected a name or a number, not {reprlib.repr(value)[:60]}.")
    return str(value).strip()


def whole_number(value: object, what: str) -> int:
    word = one_word(value, what)
    if not _is_number(word):
        raise EvenkeelError(f"{what}: {word[:60]!r} is not a whole number of 0 or more.")
    return int(word)


def _is_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 12


def _reserves(value: object) -> dict[str, int]:
    sizes = value if isinstance(value, dict) else {EVERY_NODE: value}
    return {str(node): parse_size(size, f"memory_reserve of {node}") for node, size in sizes.items()}


def lower_keys(entry: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in entry.items() if value is not None}


def _rule(entry: object, number: int) -> Rule:
    if not isinstance(entry, dict):
        raise EvenkeelError(f"rule {number}: expected a mapping with type and guests.")
    fields = lower_keys(entry)
    name = one_word(fields.get("name", number), f"rule {number}: name")
    what = f"rule {name}"
    kind = one_word(fields.get("type", ""), f"{what}: type").lower().replace("-", "_")
    if kind not in _RULE_KEYS:
        raise EvenkeelError(f"{what}: the type {kind!r} is not one of {', '.join(_RULE_KEYS)}.")
    needed, optional = _RULE_KEYS[kind]
    if unknown := fields.keys() - needed - optional - {"name", "type", "guests", "soft"}:
        raise EvenkeelError(f"{what}: a rule of type {kind} has no key {', '.join(sorted(unknown))}.")
    if missing := [key for key in ("guests", *needed) if fields.get(key, "") in ("", [], {})]:
        raise EvenkeelError(f"{what}: a rule of type {kind} needs {' and '.join(missing)}.")
    soft = _FLAGS.get(str(fields.get("soft", False)).strip().lower())
    if soft is None:
        raise EvenkeelError(f"{what}: soft must be true or false.")
    return Rule(
        name=name,
        type=kind,
        guests=_selector(fields["guests"], f"{what}: guests"),
        from_guests=_selector(fields["from_guests"], f"{what}: from_guests") if "from_guests" in fields else None,
        domain=one_word(fields["domain"], f"{what}: domain") if "domain" in fields else None,
        nodes=words(fields.get("nodes", []), f"{what}: nodes"),
        limit=whole_number(fields["limit"], f"{what}: limit") if "limit" in fields else None,
        soft=soft,
    )


def _selector(value: object, what: str) -> Selector:
    if not isinstance(value, dict):
        entries = words(value, what)
        vmids = [int(entry) for entry in entries if _is_number(entry)]
        return Selector(vmids=vmids, names=[entry for entry in entries if not _is_number(entry)])
    fields = lower_keys(value)
    if unknown := fields.keys() - {"vmids", "names", "tags", "pools", "query"}:
        raise EvenkeelError(f"{what}: {', '.join(sorted(unknown))} is not one of vmids, names, tags, pools, query.")
    query = one_word(fields.get("query", ""), f"{what}: query")
    if len(query) > MOST_QUERY_CHARACTERS:
        raise EvenkeelError(f"{what}: the query is longer than the limit of {MOST_QUERY_CHARACTERS} characters.")
    lists = {key: words(fields.get(key, []), f"{what}: {key}") for key in ("vmids", "names", "tags", "pools")}
    vmids = [whole_number(entry, f"{what}: vmids") for entry in lists["vmids"]]
    return Selector(vmids, lists["names"], lists["tags"], lists["pools"], query or None)
