from __future__ import annotations

import time
from typing import Any

from ..plugin_utils._planning import PlanningAction


class ActionModule(PlanningAction):
    module = "capacity_info"

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        from ..module_utils._planner.forecasting.outlook import answer, read_questions
        from ..module_utils._planner.options import read_policy
        from ..plugin_utils._capacity_text import render_capacity

        policy, questions, cluster = read_policy(options), read_questions(options), self.read_cluster(options)
        started = time.perf_counter()
        answers = answer(cluster, policy, questions)
        seconds = time.perf_counter() - started
        report = render_capacity(answers, cluster.name)
        self.show(report)
        return {**answers, "report": report, "planning_seconds": round(seconds, 4)}
