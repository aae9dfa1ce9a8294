"""What the actions that move guests share."""

from __future__ import annotations

import os
import time
from functools import partial
from typing import TYPE_CHECKING, Any

from ansible.utils.display import Display

from ._proxmox import ProxmoxAction
from ._wording import printable

if TYPE_CHECKING:
    from ..module_utils._executor.session import Session
    from ..module_utils._executor.settings import Settings
    from ..module_utils._proxmox.api import Api


def _sleep(controller: int, seconds: float) -> None:
    """A worker outlives an ansible-playbook that is killed outright, and would go on migrating unseen."""
    time.sleep(seconds)
    if os.getppid() != controller:
        # Leaving in the ordinary way would wait for someone to read the result.
        os._exit(1)


class MigratingAction(ProxmoxAction):
    def session(self, api: Api, settings: Settings) -> Session:
        from ..module_utils._executor.session import Session

        return Session(api, settings, self._say, bool(self._task.check_mode), sleep=partial(_sleep, os.getppid()))

    def reported(self, result: dict[str, Any]) -> dict[str, Any]:
        """A session's result as Ansible takes it, with its warning shown."""
        if (warning := result.pop("warning", None)) and not self._task.no_log:
            Display().warning(printable(warning))
        diff = result.pop("diff", None)
        if diff and self._task.diff and result["changed"]:
            result["diff"] = {side: "".join(f"{printable(line)}\n" for line in lines) for side, lines in diff.items()}
        return result

    def _say(self, line: str) -> None:
        if not self._task.no_log:
            Display().display(printable(line))
