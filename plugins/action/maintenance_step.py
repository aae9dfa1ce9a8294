from __future__ import annotations

import time
from contextlib import closing
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._errors import EvenkeelError
from ..module_utils._model.codec import decode
from ..module_utils._model.loading import load_plan
from ..plugin_utils._controller import documented_options
from ..plugin_utils._migrating import MigratingAction
from ..plugin_utils._planning import PlanningAction
from ..plugin_utils._preview import render_preview

_SET_BY_THE_ROLE = {"role", "step", "context", "previous", "node"}
_SET_FOR_EVERY_ROLE = {"rules", "domains"}


class ActionModule(MigratingAction, PlanningAction):
    module = "maintenance_step"

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._variables = task_vars or {}
        return super().run(tmp, task_vars)

    def given_options(self) -> dict[str, Any]:
        """Four roles share some fifty options, which each of their tasks would otherwise have to pass on."""
        given = super().given_options()
        lookup = self._shared_loader_obj.lookup_loader.get(
            "evenkeel.cluster.api_options", loader=self._loader, templar=self._templar
        )
        given |= {name: value for name, value in lookup.run([], self._variables)[0].items() if value not in (None, "")}
        for option in documented_options(self.module).keys() - _SET_BY_THE_ROLE:
            for prefix in ["evenkeel"] * (option in _SET_FOR_EVERY_ROLE) + [given.get("role")]:
                variable = f"{prefix}_{option}"
                if variable in self._variables and (value := self._value_of(variable)) not in (None, ""):
                    given[option] = value
        # A sick node is better half empty than full.
        return {"partial": given.get("role") == "heal"} | given

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        from ..module_utils._executor.settings import read_settings
        from ..module_utils._maintenance.job import Context, Job
        from ..module_utils._maintenance.steps import run_step, survey
        from ..module_utils._planner.options import read_policy

        if options["cluster"] is not None:
            return self._preview(options)
        surveying = options["step"] == "survey"
        context = None if surveying else decode(Context, options["context"], "context")
        settings = read_settings(options, context.started if context else time.time())
        approved = None if options["approved_plan"] is None else load_plan(options["approved_plan"], self.locate)
        policy = approved.policy if approved else read_policy(options)
        with closing(self.connect(options)) as api:
            session = self.session(api, settings)
            job = Job(options["role"], options, policy, session, lambda plan: self.show(render_preview(plan)), approved)
            if context is None:
                return self._tasks_file(options) | survey(job, self._variables["groups"]["all"])
            return self.reported(run_step(job, options["step"], context, options["node"], options["previous"] or {}))

    def _value_of(self, variable: str) -> Any:
        try:
            value = self._templar.template(self._variables[variable])
        except AnsibleError as error:
            raise EvenkeelError(f"{variable}: {error.message}") from None
        # ansible-core 2.18 gives `omit` as a string.
        return None if value == self._variables.get("omit") else value

    def _tasks_file(self, options: dict[str, Any]) -> dict[str, str]:
        if options["role"] != "rolling_maintenance":
            return {}
        if not options["tasks"]:
            raise EvenkeelError(
                "Set rolling_maintenance_tasks to a file of tasks, or to upgrade for the built-in ones."
            )
        if options["tasks"] == "upgrade":
            if options["run_on"] != "node":
                raise EvenkeelError("rolling_maintenance_run_on: the built-in tasks would upgrade the controller.")
            return {"tasks_file": "upgrade.yml"}
        path = self.locate(options["tasks"]).absolute()
        if not path.is_file():
            raise EvenkeelError(f"rolling_maintenance_tasks: there is no file {path}.")
        # A slip in the file should show before the first node is drained.
        try:
            tasks = self._loader.load_from_file(str(path))
        except AnsibleError as error:
            raise EvenkeelError(f"rolling_maintenance_tasks: {path}: {error.message}") from None
        if not isinstance(tasks, list) or not all(isinstance(task, dict) and "hosts" not in task for task in tasks):
            raise EvenkeelError(
                f"rolling_maintenance_tasks: {path} must be a list of tasks, not a playbook or a mapping."
            )
        return {"tasks_file": str(path)}

    def _preview(self, options: dict[str, Any]) -> dict[str, Any]:
        from ..module_utils._maintenance.draining import refusal
        from ..module_utils._planner.draining.drain import plan_as_asked
        from ..module_utils._planner.options import read_policy, words

        if options["role"] != "drain":
            raise EvenkeelError(f"{options['role']}_cluster: only a drain can be previewed from a file.")
        nodes = words(options["nodes"] or [], "drain_nodes")
        plan = plan_as_asked(self.read_cluster(options), read_policy(options), nodes, options, False)
        result = self.plan_result(lambda: plan)
        if not (plan.complete or options["partial"]):
            raise refusal(plan)
        return {"plan": result["plan"]}
