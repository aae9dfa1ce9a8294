"""What Proxmox has no endpoint for, and the stand-in for ha-manager needs."""

from __future__ import annotations

from ..protocol import Refusal, route
from .call import Call


@route("POST /simulator/maintenance", "name! enable!:boolean")
def maintenance(call: Call) -> None:
    call.need("/", "Sys.Console")
    call.need_quorum()
    if call.params["name"] not in call.world.nodes:
        raise Refusal(f"no such cluster node '{call.params['name']}'")
    call.simulator.set_maintenance(call.params["name"], bool(call.params["enable"]))
