"""What an endpoint is given."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..access import granted
from ..guest import Guest
from ..protocol import Refusal
from ..state import Account, Node
from ..world import World

if TYPE_CHECKING:
    from ..simulator import Simulator

Row = dict[str, Any]


def present(**fields: Any) -> Row:
    """Proxmox leaves out what is empty or off."""
    return {key: int(value) if value is True else value for key, value in fields.items() if value}


def digest(content: object) -> str:
    return hashlib.sha1(repr(content).encode(), usedforsecurity=False).hexdigest()


def fingerprint(seed: str) -> str:
    return hashlib.sha256(seed.encode()).digest().hex(":").upper()


@dataclass
class Call:
    simulator: Simulator
    world: World
    account: Account
    params: dict[str, Any]
    # The node that took the request, and the node in its path.
    entry: Node
    node: Node

    def may(self, path: str, *any_of: str) -> bool:
        held = granted(self.account, path)
        return any(privilege in held for privilege in any_of)

    def need(self, path: str, *any_of: str) -> None:
        if not self.may(path, *any_of):
            raise Refusal(f"Permission check failed ({path}, {'|'.join(any_of)})", 403)

    def may_on(self, guest: Guest, privilege: str) -> bool:
        return self.may(f"/vms/{guest.vmid}", privilege) or (
            f"/pool/{guest.pool}" in self.account.acl and self.may(f"/pool/{guest.pool}", privilege)
        )

    def visible_guests(self) -> list[Guest]:
        guests = self.world.guests.values()
        if self.may("/vms", "VM.Audit") and not any(path.startswith("/vms/") for path in self.account.acl):
            return list(guests)
        return [guest for guest in guests if self.may_on(guest, "VM.Audit")]

    def guest(self, kind: str, vmid: str, privilege: str = "VM.Audit", *, anywhere: bool = False) -> Guest:
        guest = self.world.guests.get(int(vmid)) if vmid.isdecimal() and len(vmid) < 10 else None
        if not (guest and self.may_on(guest, privilege)):
            self.need(f"/vms/{vmid}", privilege)
        if not guest or guest.type != kind or not (anywhere or guest.node == self.node.name):
            folder = "qemu-server" if kind == "qemu" else "lxc"
            raise Refusal(f"Configuration file 'nodes/{self.node.name}/{folder}/{vmid}.conf' does not exist")
        return guest

    def need_quorum(self) -> None:
        if not self.world.quorate:
            raise Refusal("cluster not ready - no quorum?")
