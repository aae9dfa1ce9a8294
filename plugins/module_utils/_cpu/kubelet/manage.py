"""kubelet_cpu: plan the files, forecast the restart, then apply."""

from __future__ import annotations

from typing import Any

from ..._errors import EvenkeelError
from ..cgroups import require_cgroup_v2
from ..edits import Edits
from ..host import KUBELET_RECORD, Host, record_text
from ..lists import format_cpus
from ..partition import partition_from_options
from ..policy import STRICT, keeper_millicores
from ..sysfs import read_topology
from . import keeper
from .checkpoint import CPU_STATE, EMPTY_POOL
from .configuration import Configuration
from .documents import NeedsParsing, Parser
from .installation import find_installation
from .restart import Forecast, Setup, forecast
from .service import Service
from .settings import allocatable_millicores, check_startable, is_static, policy_of, wanted_settings


def manage_kubelet(host: Host, options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    record = host.record(KUBELET_RECORD)
    if options["state"] == "absent" and not record:
        nothing = dict.fromkeys(("changed", "restart_required", "drain_required"), False)
        return {**nothing, "preview": ["No kubelet settings of ours are here."]}
    try:
        change = _Change(host, options, record)
    except NeedsParsing as request:
        return {"unparsed": request.files}
    result = change.result()
    if result["changed"] and not check_mode:
        change.apply()
    return result


class _Change:
    def __init__(self, host: Host, options: dict[str, Any], record: dict[str, Any]) -> None:
        self.host, self.options, self.record = host, options, record
        self.edits = Edits(host)
        self.topology = read_topology(host)
        self.notes: list[str] = []
        parser = Parser(options.get("parsed") or {})
        self.kubelet = find_installation(host, parser, options)
        if self.kubelet.service:
            require_cgroup_v2(host)
        self.configuration = Configuration(host, parser, self.edits, self.kubelet, record, options.get("path"))
        old_manifest = host.read(record["manifest"]) if record.get("manifest") else None
        self.before = Setup(self.configuration.before(), keeper.keeper_in(old_manifest))
        self.new_record: dict[str, Any] = {}
        self.after = self._plan_present() if options["state"] == "present" else self._plan_absent()
        if record.get("manifest") not in (None, self.new_record.get("manifest")):
            self.edits.put(record["manifest"], None)
        self.forecast = self._forecast()
        # A refused pod empties the pool for a few seconds. That alone is no reason to restart.
        broken = self.forecast.objection not in (None, EMPTY_POOL)
        self.due = bool(self.edits or broken or record.get("unfinished") or self._stuck_on_empty_pool())

    def _plan_present(self) -> Setup:
        partition = partition_from_options(self.topology, self.options)
        self.notes += partition.notes
        others = self.configuration.after({})
        ours = wanted_settings(others, self.topology, partition, self.kubelet.minor, self.options)
        config = self.configuration.after(ours)
        check_startable(config, self.topology, self.kubelet.minor)
        self.new_record = {
            **self.configuration.put(ours),
            **partition.lists(),
            "strict": STRICT in policy_of(config).options,
            "state_folder": self.kubelet.state_folder,
            "manifest": None,
        }
        if not self.options["protect_shared_pool"]:
            return Setup(config, keeper.Keeper())
        millicores = keeper_millicores(partition, policy_of(config), self.topology)
        image = self.options.get("pause_image") or keeper.sandbox_image(self.host, self.kubelet, config)
        manifest = keeper.manifest(self.kubelet.node, image, millicores)
        self.new_record["manifest"] = keeper.manifest_path(self.host, config)
        self.edits.put(self.new_record["manifest"], manifest)
        return Setup(config, keeper.keeper_in(manifest))

    def _plan_absent(self) -> Setup:
        self.configuration.remove()
        config = self.configuration.after({})
        if not is_static(config):
            self.notes.append("Running containers keep their present CPUs until they are next started.")
        return Setup(config, keeper.Keeper())

    def _forecast(self) -> Forecast:
        if not self.kubelet.service:
            return Forecast()
        return forecast(self.host, self.kubelet, self.topology, self.before, self.after)

    def _stuck_on_empty_pool(self) -> bool:
        return self.forecast.objection == EMPTY_POOL and not self.kubelet.steady

    def result(self) -> dict[str, Any]:
        reasons = self.forecast.drain_reasons if self.due else []
        return {
            "changed": self.due or self._record_text() != self.host.read(KUBELET_RECORD),
            "diff": self.edits.diff(),
            "node": self.kubelet.node,
            "installer": self.kubelet.installer,
            "version": f"1.{self.kubelet.minor}",
            "path": self.configuration.path,
            "restart_required": self.due and self.kubelet.running,
            "checkpoint_survives": self.forecast.objection is None,
            "drain_required": bool(reasons),
            "drain_reasons": reasons,
            "allocatable_millicores": allocatable_millicores(self.after.config, self.topology),
            "shared_pool_millicores": self.after.keeper.millicores,
            "preview": self._preview(reasons),
        }

    def _preview(self, reasons: list[str]) -> list[str]:
        lines = [f"Kubelet 1.{self.kubelet.minor} ({self.kubelet.installer}), settings in {self.configuration.path}"]
        if self.new_record:
            kind = "strictly reserved" if self.new_record["strict"] else "reserved"
            lines.append(f"CPUs {self.new_record['reserved']} of {format_cpus(self.topology.online)} are {kind}.")
        now, allocatable = (allocatable_millicores(each.config, self.topology) for each in (self.before, self.after))
        lines.append(f"Allocatable CPU: {allocatable}m (now {now}m).")
        if cost := self.after.keeper.millicores:
            lines.append(f"Keeping the shared pool costs {cost}m of it, which leaves {allocatable - cost}m for pods.")
        if self.forecast.objection:
            lines.append(f"The checkpoint would not survive a restart: {self.forecast.objection}.")
        if reasons:
            lines += [f"The node must be drained first: {reason}." for reason in reasons]
        elif self.due:
            stopped = "The kubelet is not running, and is not started."
            lines.append("The kubelet restarts, and its pods keep running." if self.kubelet.running else stopped)
        return lines + self.notes

    def _record_text(self) -> str | None:
        return record_text(self.new_record) if self.new_record else None

    def apply(self) -> None:
        if self.due:
            self._stale_files(self.forecast)
            # Written first, so that a run which is cut short is finished by the next one.
            self.edits.put_first(KUBELET_RECORD, record_text({**(self.new_record or self.record), "unfinished": True}))
            service = Service(self.host, self.kubelet, self.options["timeout"])
            service.change(self.edits, lambda: self._stale_files(self._forecast()), self.before, self.after)
        self.host.write(KUBELET_RECORD, self._record_text())

    def _stale_files(self, forecast: Forecast) -> set[str]:
        """The checkpoints to remove. Raises if the restart would do harm."""
        drained = self.options["drained"]
        if reasons := (list(filter(None, [forecast.overflow])) if drained else forecast.drain_reasons):
            advice = (
                "Reserve fewer CPUs, or remove pods that a drain leaves."
                if drained
                else f"Drain {self.kubelet.node} and set drained, or set the role's kubelet_cpu_drain."
            )
            message = f"The kubelet was not changed: {'; '.join(reasons)}. {advice}"
            raise EvenkeelError(message, drain_required=True, drain_reasons=reasons)
        # Pods that a drain leaves, such as a DaemonSet's, survive when they are given their CPUs afresh.
        return forecast.stale_files | ({CPU_STATE} if forecast.risks else set())
