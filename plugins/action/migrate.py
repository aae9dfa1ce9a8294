from __future__ import annotations

import time
from contextlib import closing
from typing import Any

from ..module_utils._errors import EvenkeelError
from ..module_utils._model.loading import load_cluster, load_plan
from ..module_utils._model.policy import Policy
from ..module_utils._planner.options import read_policy
from ..plugin_utils._migrating import MigratingAction


class ActionModule(MigratingAction):
    module = "migrate"

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        from ..module_utils._executor.report import empty_result
        from ..module_utils._executor.settings import read_settings

        self._check_choice(options)
        settings = read_settings(options, time.time())
        plan = None if options["plan"] is None else load_plan(options["plan"], self.locate)
        if plan and not plan.moves:
            if plan.kind == "drain" and not plan.complete:
                # Whatever follows a drain takes the node to be empty.
                raise EvenkeelError(plan.summary)
            return empty_result()

        policy = read_policy(options)
        snapshot = load_cluster(options["cluster"], self.locate) if options["cluster"] else None
        with closing(self.connect(options)) as api:
            session = self.session(api, settings)
            if options["settle"]:
                return session.settle()
            if plan:
                result = session.run_plan(plan, snapshot)
            else:
                result = session.move_one(options["vmid"], options["target"], policy, snapshot)
        return self.reported(result)

    def _check_choice(self, options: dict[str, Any]) -> None:
        one_move = [options[name] is not None for name in ("vmid", "target")]
        if (options["plan"] is not None) + any(one_move) + options["settle"] != 1 or any(one_move) != all(one_move):
            raise EvenkeelError("migrate: give either plan, or vmid and target, or settle.")
        misplaced = sorted(self.given_options().keys() & Policy.__dataclass_fields__.keys())
        if misplaced and options["plan"] is not None:
            raise EvenkeelError(f"migrate: a plan carries its own {misplaced[0]}. Give that option to the planner.")
