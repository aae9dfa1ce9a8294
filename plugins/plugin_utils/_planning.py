"""What the planners' actions share: reading the cluster, timing the planner and showing its plan."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ansible.utils.display import Display

from ..module_utils._model.cluster import Cluster
from ..module_utils._model.loading import load_cluster, plan_to_json
from ..module_utils._model.plan import Plan
from ._controller import ControllerAction
from ._preview import render_preview

# Ansible loads this file before it forks for each task, so the tasks share one import. A task reports it if missing.
with suppress(ImportError):
    import numpy  # noqa: F401


class PlanningAction(ControllerAction):
    late_libraries = ("highspy", "jmespath")

    def read_cluster(self, options: dict[str, Any]) -> Cluster:
        return load_cluster(options["cluster"], self.locate)

    def show(self, text: str) -> None:
        if not self._task.no_log:
            Display().display(text)

    def plan_result(self, planner: Callable[[], Plan]) -> dict[str, Any]:
        """Planning changes nothing, so Ansible would show no diff. The preview is printed instead."""
        started = time.perf_counter()
        plan = planner()
        seconds = time.perf_counter() - started
        self.show(render_preview(plan))
        return {"plan": plan_to_json(plan), "planning_seconds": round(seconds, 4)}
