"""One reading of the cluster, corrected for what Proxmox does not show of migrations under way."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from .._model.cluster import Cluster, Guest
from .._model.plan import Plan
from .._planner.constraints.compatibility import local_disks, target_storage
from .._planner.guard import Guard
from .agenda import in_transit


class View:
    def __init__(self, cluster: Cluster, plan: Plan, expected: Iterable[tuple[Guest, str]] = ()) -> None:
        """`expected` are guests as they were when they set out, each with its target."""
        self._plan = plan
        self.guests = {guest.vmid: guest for guest in cluster.guests}
        nodes = {node.name: replace(node) for node in cluster.nodes}
        for guest in filter(in_transit, cluster.guests):
            if guest.type == "lxc" and not guest.running:
                # It may be in the middle of its restart, and then nothing tells how much it used.
                lock = guest.lock or "migrate"
                self.guests[guest.vmid] = replace(guest, status="running", memory_used=guest.memory, lock=lock)
        for guest, target in expected:
            if guest.vmid in self.guests and self.guests[guest.vmid].node in (guest.node, target):
                self.guests[guest.vmid] = replace(guest, migrating_to=target)
        self._expect_ha_partners(cluster)
        for guest in filter(in_transit, self.guests.values()):
            if guest.type == "lxc" and guest.running and guest.node in nodes:
                # A container that is down for its move has freed memory that it takes back if the move fails.
                nodes[guest.node].memory_used += guest.memory_used
        self._cluster = replace(cluster, nodes=list(nodes.values()), guests=list(self.guests.values()))

    @cached_property
    def guard(self) -> Guard:
        leaving = self._plan.subject_nodes if self._plan.kind == "drain" else ()
        return Guard(self._cluster, self._plan.policy, leaving)

    def migrating(self) -> list[Guest]:
        return [guest for guest in self.guests.values() if guest.migrating_to is not None]

    def storage_changes(self, guest: Guest) -> dict[str, str]:
        targets = {disk.storage: target_storage(guest, disk, self._plan.policy) for disk in local_disks(guest)}
        return {old: new for old, new in targets.items() if old != new}

    def _expect_ha_partners(self, cluster: Cluster) -> None:
        """Until HA takes a request up, nothing shows that the guest's partners will go too."""
        for rule in cluster.ha_rules:
            if rule.type == "resource-affinity" and rule.positive:
                members = [self.guests[vmid] for vmid in rule.vmids]
                target = next((guest.migrating_to for guest in members if guest.migrating_to), None)
                for guest in members:
                    if target and guest.node != target and not guest.migrating_to:
                        self.guests[guest.vmid] = replace(guest, migrating_to=target)
