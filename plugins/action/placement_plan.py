from __future__ import annotations

from typing import Any

from ..module_utils._model.plan import Plan
from ..plugin_utils._planning import PlanningAction


class ActionModule(PlanningAction):
    module = "placement_plan"

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        from ..module_utils._planner.options import read_policy
        from ..module_utils._planner.placing.placement import place, read_strategy
        from ..module_utils._planner.placing.wishes import read_wishes
        from ..plugin_utils._placement import placement_result, render_placements

        policy, strategy = read_policy(options), read_strategy(options["strategy"])
        wishes, cluster = read_wishes(options["guests"]), self.read_cluster(options)

        def planner() -> Plan:
            self._placement = place(cluster, policy, wishes, strategy, options["make_room"], options["keep_failover"])
            return self._placement.plan

        result = self.plan_result(planner)
        self.show(render_placements(self._placement))
        return result | placement_result(self._placement)
