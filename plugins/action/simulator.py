from __future__ import annotations

import os
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants

from ..module_utils._errors import EvenkeelError
from ..plugin_utils._controller import ControllerAction
from ..plugin_utils._simulator import service
from ..plugin_utils._simulator.sources import description_from


class ActionModule(ControllerAction):
    module = "simulator"
    option_rules: ClassVar[dict[str, Any]] = {"mutually_exclusive": [("cluster", "scenario")]}
    environment_options: ClassVar[dict[str, str]] = {"log": "EVENKEEL_SIMULATOR_LOG"}

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        # Ansible removes its own folder when the run ends, and the simulator ends with its state file.
        of_this_run = Path(constants.DEFAULT_LOCAL_TMP, f"simulator-{options['name'].encode().hex()}.json")
        state_file = Path(options["state_file"] or of_this_run).absolute()
        state = service.running(state_file)
        if options["state"] == "stopped":
            report = service.report(state) if state else {}
            service.stop(state_file)
            return {"changed": state is not None, **report}
        settings = self._settings(options)
        changed = not state or state["signature"] != service.signature(settings)
        if not state or changed:
            service.stop(state_file)
            state = service.start(state_file, settings)
        return {"changed": changed, **{key: state[key] for key in ("api", "env", "commands")}, **service.report(state)}

    def _settings(self, options: dict[str, Any]) -> dict[str, Any]:
        if not 1 <= options["idle_timeout"] <= 86400:
            raise EvenkeelError("idle_timeout must be from 1 to 86400 seconds.")
        description = description_from(options["cluster"], options["scenario"], self.locate)
        if options["faults"] and isinstance(description, dict):
            description = description | {"faults": options["faults"]}
        return {
            "description": description,
            # This is a worker, whose parent is ansible-playbook.
            "owner": None if options["state_file"] else os.getppid(),
            **{key: options[key] for key in ("speed", "latency", "port", "read_only", "log", "idle_timeout")},
        }
