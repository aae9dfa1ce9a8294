"""How node_hold and node_hold_info reach a platform. This is where _holds is handed the Proxmox API."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable
from typing import Any

from ._errors import EvenkeelError
from ._holds.connect import PLATFORMS, STATE_DIR, connect
from ._holds.keeper import Keeper
from ._proxmox import options as proxmox_options
from ._proxmox.simulation import REHEARSAL, check_address, check_simulator


def argument_spec(env_fallback: Callable[..., str]) -> dict[str, Any]:
    api = proxmox_options.argument_spec(env_fallback)
    for name, variable in proxmox_options.ENVIRONMENT.items():
        # An AWX credential gives "" for a field left empty.
        if not os.environ.get(variable):
            del api[name]["fallback"]
    return {
        **api,
        "platform": {"type": "str", "required": True, "choices": list(PLATFORMS)},
        "timeout": {"type": "int", "default": 60},
        "slurm_conf": {"type": "path"},
        "scontrol": {"type": "path"},
        "state_dir": {"type": "path", "default": STATE_DIR},
        "kubeconfig": {"type": "path", "fallback": (env_fallback, ["K8S_AUTH_KUBECONFIG"])},
        "context": {"type": "str", "fallback": (env_fallback, ["K8S_AUTH_CONTEXT"])},
    }


def keeper_for(options: dict[str, Any], check_mode: bool = False, extra_time: int = 0) -> Keeper:
    if options["timeout"] <= 0:
        raise EvenkeelError("timeout must be a number of seconds above 0.")
    return connect(
        options["platform"],
        timeout=options["timeout"] + extra_time,
        check_mode=check_mode,
        method=options.get("method", "reservation"),
        api=_proxmox_api(options) if options["platform"] == "proxmox" else None,
        **{name: options[name] for name in ("slurm_conf", "scontrol", "state_dir", "kubeconfig", "context")},
    )


def _proxmox_api(options: dict[str, Any]) -> Any:
    """None stands for pvesh."""
    from shutil import which

    rehearsal = os.environ.get(REHEARSAL)
    if not any(options["api_host"] or []) and which("pvesh"):
        if rehearsal:
            from ._holds.platform import Deadline
            from ._holds.proxmox import Pvesh

            check_simulator(Pvesh(Deadline(options["timeout"])), "this host's pvesh")
        return None
    if rehearsal:
        check_address(options)
    try:
        from ._proxmox.client import connect as connect_api

        api = connect_api(options)
    except ModuleNotFoundError as error:
        command = shlex.join([sys.executable, "-m", "pip", "install", "proxmoxer", "requests"])
        raise EvenkeelError(
            f"This host lacks the Python library {error.name}. Run the task on the controller with "
            f"ansible_python_interpreter set to ansible_playbook_python, or run: {command}"
        ) from error
    if rehearsal:
        check_simulator(api)
    return api
