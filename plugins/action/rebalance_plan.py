from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..module_utils._model.plan import Plan
from ..plugin_utils._planning import PlanningAction


class ActionModule(PlanningAction):
    module = "rebalance_plan"
    _notes: list[str]

    def given_options(self) -> dict[str, Any]:
        given, self._notes = super().given_options(), []
        if "proxlb_config" not in given:
            return given
        from ..module_utils._planner.options import words
        from ..plugin_utils._proxlb import convert_proxlb

        converted, self._notes = convert_proxlb(self.locate(str(given["proxlb_config"])))
        merged = converted | given
        merged["exclude_nodes"] = [
            *converted.get("exclude_nodes", []),
            *words(given.get("exclude_nodes", []), "exclude_nodes"),
        ]
        if isinstance(given.get("rules"), list):
            merged["rules"] = [*converted.get("rules", []), *given["rules"]]
        return merged

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        from ..module_utils._planner.balancing.goal import read_goal
        from ..module_utils._planner.balancing.rebalance import plan_rebalance
        from ..module_utils._planner.options import read_policy

        policy, goal, cluster = read_policy(options), read_goal(options), self.read_cluster(options)

        def planner() -> Plan:
            plan = plan_rebalance(cluster, policy, goal)
            return replace(plan, notes=[*plan.notes, *self._notes])

        return self.plan_result(planner)
