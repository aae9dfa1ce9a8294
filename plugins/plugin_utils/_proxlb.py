"""ProxLB's settings as options for rebalance_plan, with a note for each that does not carry over."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._errors import EvenkeelError
from ..module_utils._model.policy import EVERY_NODE
from ._proxlb_file import Section, read_settings

_RESOURCES = {"memory": "memory", "cpu": "cpu", "disk": "storage"}
_BASES = {"used": "used", "assigned": "configured", "psi": "used"}
_POOL_RULES = {"affinity": "together", "anti-affinity": "apart"}

# Settings with no counterpart among the options, and what to do instead.
_SECTION_ADVICE = {
    "proxmox_api": "set the PROXMOX_* variables or cluster_info's options",
    "service": "run the playbook from a timer or an AWX schedule",
}
_CLUSTER_ADVICE = {
    "maintenance_nodes_schedule": "schedule the drain and restore playbooks",
    "overprovisioning": "no step passes memory_ceiling",
}
_BALANCING_ADVICE = {
    "enable": "guests move unless the playbook runs with --check",
    "enforce_affinity": "broken rules are always repaired",
    "enforce_pinning": "broken pins are always repaired",
    "balance_larger_guests_first": "the cheapest moves are chosen",
    "live": "running VMs always move live",
    "with_conntrack_state": "the plan has no such setting",
    "parallel": "set migrate's max_parallel",
    "parallel_jobs": "set migrate's max_parallel",
    "max_node_inflow": "set migrate's max_per_target",
    "max_job_validation": "set migrate's move_timeout",
    "psi": "set pressure_ceiling, in percent",
    "memory_threshold": "only that of the balanced resource becomes load_floor",
    "cpu_threshold": "only that of the balanced resource becomes load_floor",
    "disk_threshold": "only that of the balanced resource becomes load_floor",
    "cpu_overcommit": "only its solver in active mode kept to it. Set vcpu_ratio",
}


def convert_proxlb(path: str | Path) -> tuple[dict[str, Any], list[str]]:
    """Return the options that the file sets, and the notes."""
    what = f"proxlb_config {path}"
    return convert_settings(read_settings(Path(path), what), what)


def convert_settings(settings: Any, what: str) -> tuple[dict[str, Any], list[str]]:
    known = {"proxmox_api", "proxmox_cluster", "balancing"}
    if not isinstance(settings, Mapping) or known.isdisjoint(str(key).lower() for key in settings):
        raise EvenkeelError(f"{what}: it is not ProxLB's configuration: it has none of {', '.join(sorted(known))}.")
    conversion = _Conversion(Section(settings, "", what))
    return conversion.options, conversion.notes


class _Conversion:
    def __init__(self, top: Section) -> None:
        self.options: dict[str, Any] = {}
        self.notes: list[str] = []
        cluster, balancing = top.section("proxmox_cluster"), top.section("balancing")
        self._nodes(cluster)
        self._goal(balancing)
        self._guests(balancing)
        self._disks(balancing)
        self._reserves(balancing.section("node_resource_reserve"))
        self._pools(balancing.section("pools"))
        self._solver(top.section("solver"), balancing)
        self._name_the_rest(cluster, _CLUSTER_ADVICE)
        self._name_the_rest(balancing, _BALANCING_ADVICE)
        self._name_the_rest(top, _SECTION_ADVICE)

    def _set(self, option: str, value: Any) -> None:
        if value is not None:
            self.options[option] = value

    def _rule(self, name: str, kind: str, guests: dict[str, Any], **rest: Any) -> None:
        self.options.setdefault("rules", []).append({"name": f"proxlb {name}", "type": kind, "guests": guests, **rest})

    def _note(self, text: str) -> None:
        self.notes.append(f"ProxLB's {text}.")

    def _name_the_rest(self, section: Section, advice: Mapping[str, str] | None = None) -> None:
        keys_by_advice: dict[str, list[str]] = {}
        for key, instead in (advice or {}).items():
            if section.take(key) is not None:
                keys_by_advice.setdefault(instead, []).append(section.path + key)
        for instead, keys in keys_by_advice.items():
            self._note(f"{' and '.join(keys)} {'is' if len(keys) == 1 else 'are'} not carried over: {instead}")
        for key in section.left_over():
            self._note(f"{key} has no counterpart, or is misspelled or wrongly indented")

    def _nodes(self, cluster: Section) -> None:
        ignored, in_maintenance = cluster.names("ignore_nodes") or [], cluster.names("maintenance_nodes") or []
        self._set("exclude_nodes", list(dict.fromkeys(ignored + in_maintenance)) or None)
        if in_maintenance:
            self._note(
                f"proxmox_cluster.maintenance_nodes ({', '.join(in_maintenance)}) get no guests, but a rebalance does "
                "not empty them: run the drain playbook"
            )

    def _goal(self, balancing: Section) -> None:
        method, mode = balancing.choice("method", tuple(_RESOURCES)), balancing.choice("mode", tuple(_BASES))
        self._set("balance", method and [_RESOURCES[method]])
        self._set("basis", mode and _BASES[mode])
        if mode == "psi":
            self._note("balancing.mode psi becomes used: a node under sustained pressure is relieved in any mode")
        if (balanciness := balancing.number("balanciness", 100)) is not None:
            # ProxLB stops at the spread that starts it, so the next small change starts it again.
            self.options.update(trigger_spread=balanciness, target_spread=balanciness / 2)
        self._set("load_floor", balancing.number(f"{method or 'memory'}_threshold", 100))

    def _guests(self, balancing: Section) -> None:
        if ignored := balancing.names("ignore_guests"):
            self._rule("ignore_guests", "never_move", {"names": ignored})
        types = balancing.names("balance_types")
        if types is None:
            self._note("balancing.balance_types is not set, so it moved nothing. Here VMs move")
            return
        types = [name.lower() for name in types]
        if not {"vm", "ct"}.issuperset(types):
            raise balancing.error("balance_types", "a list of vm and ct")
        self.options["restart_containers"] = "ct" in types
        if "vm" not in types:
            self._rule("balance_types", "drain_only", {"query": "[?type == 'qemu']"})

    def _disks(self, balancing: Section) -> None:
        self._set("copy_local_disks", balancing.flag("with_local_disks"))
        if "copy_local_disks" not in self.options:
            self._note("balancing.with_local_disks is on unless set. Here disks are copied only with copy_local_disks")

    def _reserves(self, reserves: Section) -> None:
        sizes = {}
        for node, reserve in reserves.subsections().items():
            # As in ProxLB, a node with 0 gets the default. Its manual spells that key both ways.
            if size := reserve.number("memory", 10**6):
                sizes[EVERY_NODE if node.lower() in ("default", "defaults") else node] = f"{size}GiB"
            advice = dict.fromkeys(("cpu", "disk"), "set cpu_ceiling or storage_ceiling")
            self._name_the_rest(reserve, advice)
        self._set("memory_reserve", sizes or None)

    def _pools(self, pools: Section) -> None:
        for name, pool in pools.subsections().items():
            kind, pins, strict = pool.choice("type", tuple(_POOL_RULES)), pool.names("pin"), pool.flag("strict")
            if kind:
                self._rule(f"{kind} of pool {name}", _POOL_RULES[kind], {"pools": [name]})
            if pins:
                self._rule(f"pin of pool {name}", "only_on", {"pools": [name]}, nodes=pins, soft=strict is False)
            self._name_the_rest(pool)

    def _solver(self, solver: Section, balancing: Section) -> None:
        if not solver.left_over():
            return
        self._note("solver is not carried over: there is one planner")
        if solver.flag("enable") and solver.choice("mode", ("active", "shadow")) == "active":
            self._set("vcpu_ratio", balancing.number("cpu_overcommit", 1000))
