from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import EvenkeelError
from ..plugin_utils._host_yaml import call_with_parsing


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)

        def call(parsed: dict[str, Any]) -> dict[str, Any]:
            arguments = {**self._task.args, "parsed": parsed}
            return self._execute_module("evenkeel.cluster.kubelet_cpu", arguments, task_vars=task_vars)

        try:
            result = call_with_parsing(call)
        except EvenkeelError as error:
            return {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        result.get("invocation", {}).get("module_args", {}).pop("parsed", None)
        return result
