from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils._model.loading import load_plan, plan_to_json
from ..plugin_utils._artifact import NAME, from_artifact, role_for, to_entry
from ..plugin_utils._controller import ControllerAction


class ActionModule(ControllerAction):
    module = "plan_artifact"
    option_rules: ClassVar[dict[str, Any]] = {
        "mutually_exclusive": [("plan", "artifact")],
        "required_one_of": [("plan", "artifact")],
    }

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._cluster = str((task_vars or {})["inventory_hostname"])
        return super().run(tmp, task_vars)

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        if options["plan"] is None:
            plan, pending = from_artifact(options["artifact"], self._cluster)
            return {"plan": plan_to_json(plan), "pending": pending, "role": role_for(plan)}
        plan = load_plan(options["plan"], self.locate)
        pending = bool(plan.moves) if options["pending"] is None else options["pending"]
        # As set_stats returns it. Ansible merges the clusters' entries.
        data = {NAME: {self._cluster: to_entry(plan, pending)}}
        return {"pending": pending, "ansible_stats": {"data": data, "per_host": False, "aggregate": True}}
