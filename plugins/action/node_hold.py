from __future__ import annotations

import os
from typing import Any

from ansible.plugins.action.normal import ActionModule as NormalAction

from ..module_utils._proxmox.simulation import REHEARSAL, refusal


class ActionModule(NormalAction):
    """Runs the module as usual, and tells it of a rehearsal: the controller's variables do not cross SSH."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        keyword: dict[str, Any] = {}
        self._compute_environment_string(keyword)
        if {**os.environ, **keyword}.get(REHEARSAL):
            platform = self._task.args.get("platform")
            if platform in ("slurm", "kubernetes") and not self._task.check_mode:
                return {"failed": True, "msg": str(refusal(f"there is no simulator of {platform}."))}
            self._task.environment = [{**keyword, REHEARSAL: "1"}]
        return super().run(tmp, task_vars)
