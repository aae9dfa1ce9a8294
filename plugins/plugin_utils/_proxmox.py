"""The adapter for controller-side modules that call Proxmox."""

from __future__ import annotations

import warnings
from contextlib import suppress
from typing import Any

from ansible.utils.display import Display

from ..module_utils._proxmox.options import ENVIRONMENT, SECRETS
from ..module_utils._proxmox.simulation import REHEARSAL, check_address, check_simulator
from ._controller import ControllerAction

# Ansible loads this file before it forks, so all tasks share the import. A missing library is reported later.
with suppress(ImportError):
    from ..module_utils._proxmox.client import Client


class ProxmoxAction(ControllerAction):
    environment_options = ENVIRONMENT
    secret_options = SECRETS

    def connect(self, options: dict[str, Any]) -> Client:
        # proxmoxer would end the process if requests were missing, so transport imports that first.
        from ..module_utils._proxmox.client import connect

        rehearsal = self.environment().get(REHEARSAL)
        if rehearsal:
            check_address(options)
        if options["validate_certs"] is False:
            # Ansible reports urllib3's own warning as a fault of the plugin.
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
            Display().warning("validate_certs is off, so the API host's identity is not checked.")
        ca_path = options["ca_path"] and str(self.locate(options["ca_path"]))
        client = connect({**options, "ca_path": ca_path})
        if rehearsal:
            check_simulator(client)
        client.prefer_quorate_host()
        return client
