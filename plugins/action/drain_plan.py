from __future__ import annotations

from typing import Any

from ..plugin_utils._planning import PlanningAction


class ActionModule(PlanningAction):
    module = "drain_plan"

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        from ..module_utils._planner.draining.drain import plan_as_asked
        from ..module_utils._planner.options import read_policy, words

        policy, cluster, nodes = read_policy(options), self.read_cluster(options), words(options["nodes"], "nodes")
        return self.plan_result(lambda: plan_as_asked(cluster, policy, nodes, options, options["ha_maintenance"]))
