"""Rules from variables, ProxLB's tags and Proxmox HA, in one form."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..._errors import EvenkeelError
from ..._model.cluster import Cluster, HaRule
from ..._model.policy import Policy, Rule
from .selection import GuestFinder

_TAG_PREFIXES = {
    "plb_anti_affinity_": "apart",
    "plb_affinity_": "together",
    "plb_pin_": "only_on",
    "plb_ignore": "never_move",
}


@dataclass
class BoundRule:
    """A rule whose guests and nodes are positions in the cluster's lists."""

    name: str
    # As Rule.type, except that never_on has become only_on.
    type: str
    guests: list[int]
    from_guests: list[int] | None = None
    nodes: list[int] = field(default_factory=list)
    # Each node's failure domain, where that is more than the node itself.
    domains: list[int] | None = None
    limit: int = 0
    soft: bool = False
    # False where a breach that already exists is left alone.
    repair: bool = True
    # HA moves the partners of a together rule by itself.
    by_ha: bool = False


class RuleBook:
    """Every rule that applies to a cluster, and notes on those that name something that it lacks."""

    def __init__(self, cluster: Cluster, policy: Policy, open_nodes: list[bool]) -> None:
        self._cluster = cluster
        self._policy = policy
        self._open = open_nodes
        self._node_index = {node.name.lower(): index for index, node in enumerate(cluster.nodes)}
        self._finder = GuestFinder(cluster.guests)
        self.notes: list[str] = []
        self.rules = [*map(self._bind, policy.rules), *self._tag_rules(), *self._ha_rules(), *self._cpu_pin_rules()]

    def _nodes(self, names: list[str], rule: str) -> list[int]:
        for name in names:
            if name.lower() not in self._node_index:
                self.notes.append(f"{rule} names the node {name}, which the cluster does not have.")
        return sorted({self._node_index[name.lower()] for name in names if name.lower() in self._node_index})

    def _other_nodes(self, nodes: list[int]) -> list[int]:
        return sorted(set(range(len(self._open))) - set(nodes))

    def _bind(self, rule: Rule) -> BoundRule:
        name = f"rule {rule.name}"
        guests, unmatched = self._finder.select(rule.guests, rule.name)
        bound = BoundRule(name, rule.type, guests, nodes=self._nodes(rule.nodes, name), soft=rule.soft)
        bound.limit = rule.limit or 0
        if rule.type == "never_on":
            bound.type, bound.nodes = "only_on", self._other_nodes(bound.nodes)
        if rule.from_guests is not None:
            bound.from_guests, missing = self._finder.select(rule.from_guests, rule.name)
            unmatched += missing
            if both := set(guests) & set(bound.from_guests):
                raise EvenkeelError(f"{name}: {self._cluster.guests[min(both)].label} is on both sides of it.")
        if rule.domain:
            bound.domains = node_domains(self._cluster, self._policy, rule.domain, name)
        self.notes += [f"{name}: no guest matches {entry}." for entry in unmatched]
        return bound

    def _tag_rules(self) -> Iterator[BoundRule]:
        tagged: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, guest in enumerate(self._cluster.guests):
            if guest.tags and not guest.template:
                ours = sorted({tag for tag in guest.tags if tag.startswith(tuple(_TAG_PREFIXES))})
                # A guest's pins are alternatives, so together they are one rule.
                pins = tuple(tag for tag in ours if tag.startswith("plb_pin_"))
                for tags in filter(None, [pins, *((tag,) for tag in ours if tag not in pins)]):
                    tagged[tags].append(index)
        for tags, guests in sorted(tagged.items()):
            name = f"tag {' or '.join(tags)}"
            kind = next(kind for prefix, kind in _TAG_PREFIXES.items() if tags[0].startswith(prefix))
            pinned_to = [tag.removeprefix("plb_pin_") for tag in tags] if kind == "only_on" else []
            yield BoundRule(name, kind, guests, nodes=self._nodes(pinned_to, name))

    def _ha_rules(self) -> Iterator[BoundRule]:
        if not self._cluster.ha_rules:
            return
        guests = self._cluster.guests
        managed = {guest.vmid: i for i, guest in enumerate(guests) if not (guest.ha and guest.ha.state == "ignored")}
        for rule in self._cluster.ha_rules:
            members = sorted({managed[vmid] for vmid in rule.vmids if vmid in managed})
            if rule.type == "node-affinity":
                yield from self._ha_node_rules(rule, members)
            else:
                yield BoundRule(f"HA rule {rule.name}", "together" if rule.positive else "apart", members, by_ha=True)

    def _ha_node_rules(self, rule: HaRule, members: list[int]) -> Iterator[BoundRule]:
        name = f"HA rule {rule.name}"
        listed = BoundRule(name, "only_on", members, nodes=self._nodes(list(rule.nodes), name))
        if not rule.positive:
            yield replace(listed, nodes=self._other_nodes(listed.nodes))
            return
        yield listed if rule.strict else replace(listed, soft=True, repair=False)
        priorities = {node.lower(): priority for node, priority in rule.nodes.items()}
        available = {i: priorities[self._cluster.nodes[i].name.lower()] for i in listed.nodes if self._open[i]}
        if available:
            guests = self._cluster.guests
            returning = [i for i in members if guests[i].running and getattr(guests[i].ha, "failback", True)]
            preferred = [node for node, priority in available.items() if priority == max(available.values())]
            # HA's own failback brings back any that are elsewhere.
            yield BoundRule(f"{name} (failback)", "only_on", returning, nodes=preferred, repair=False)

    def _cpu_pin_rules(self) -> Iterator[BoundRule]:
        pinned: dict[int, list[int]] = defaultdict(list)
        for index, guest in enumerate(self._cluster.guests):
            for cpu in guest.affinity:
                pinned[cpu].append(index)
        first_cpu = {tuple(guests): cpu for cpu, guests in sorted(pinned.items(), reverse=True) if len(guests) > 1}
        for guests, cpu in first_cpu.items():
            yield BoundRule(f"the pinning of host CPU {cpu}", "apart", list(guests), repair=False)


def node_domains(cluster: Cluster, policy: Policy, kind: str, what: str) -> list[int]:
    """Number each node's failure domain of one kind, such as its rack."""
    if kind not in policy.domains:
        raise EvenkeelError(f"{what}: the option domains does not define {kind!r}.")
    numbers = {name: number for number, name in enumerate(policy.domains[kind])}
    owners = assign_nodes(cluster, policy.domains[kind], f"domains.{kind}")
    for node in cluster.nodes:
        if node.name not in owners:
            raise EvenkeelError(f"domains.{kind}: the node {node.name} is in no {kind}.")
    return [numbers[owners[node.name]] for node in cluster.nodes]


def assign_nodes(cluster: Cluster, sets: dict[str, list[str]], what: str) -> dict[str, str]:
    """Turn named sets of nodes into the name of each node's set."""
    owners: dict[str, str] = {}
    for name, members in sets.items():
        for member in members:
            node = cluster.node(member, f"{what}.{name}").name
            if owners.setdefault(node, name) != name:
                raise EvenkeelError(f"{what}: the node {node} is in both {owners[node]} and {name}.")
    return owners
