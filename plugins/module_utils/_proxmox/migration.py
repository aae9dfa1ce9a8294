"""Asking Proxmox whether a guest may migrate, asking it to, and seeing where guests are."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from .._errors import EvenkeelError
from .._model.cluster import HA_MOVING, Guest
from .._sizes import KIB
from .access import may
from .api import Api, Refused
from .fetch import NO_SUCH_CALL

_FORBIDDEN = 403
_MOST_LISTED = 20


class MayNotMigrate(EvenkeelError):
    """Proxmox's precheck takes the same privilege as the migration."""

    def __init__(self, guests: list[Guest]) -> None:
        others = f" and {len(guests) - 1} more" * (len(guests) > 1)
        super().__init__(
            f"This login may not migrate {guests[0].label}{others}: it lacks VM.Migrate. See docs/privileges.md.",
            missing_privileges=[f"VM.Migrate on /vms/{guest.vmid}" for guest in guests[:_MOST_LISTED]],
        )


class Sighting(NamedTuple):
    node: str
    # Whether a migration still has the guest locked, or HA still counts it as moving.
    in_transit: bool
    # Whether HA means it to run.
    ha_started: bool

    def settled_on(self, node: str) -> bool:
        return self.node == node and not self.in_transit


def sight_guests(api: Api) -> dict[int, Sighting]:
    """Unlike its loads, the places and locks in /cluster/resources are current."""
    return {int(row["vmid"]): _sighting(row) for row in api.get("/cluster/resources", type="vm")}


def _sighting(row: Mapping[str, Any]) -> Sighting:
    ha_state = row.get("hastate")
    return Sighting(row["node"], row.get("lock") == "migrate" or ha_state in HA_MOVING, ha_state == "started")


def is_running(api: Api, guest: Guest, node: str) -> bool:
    return api.get(f"/nodes/{node}/{guest.type}/{guest.vmid}/status/current")["status"] == "running"


def request_migration(
    api: Api, guest: Guest, target: str, storages: Mapping[str, str], bandwidth: int | None = None
) -> str:
    """Return the UPID. `storages` maps those of the guest's local storages that change. Bandwidth is in bytes."""
    mapping = ",".join(f"{old}:{new}" for old, new in sorted(storages.items())) or None
    params: dict[str, Any] = {"target": target, "bwlimit": bandwidth and bandwidth // KIB}
    if guest.type == "lxc":
        params |= {"restart": guest.running or None, "target-storage": mapping}
    else:
        copies_live = guest.running and any(not disk.shared for disk in guest.disks)
        params |= {"online": guest.running or None, "with-local-disks": copies_live or None, "targetstorage": mapping}
    return api.post(_path(guest), **params)


def precheck(api: Api, guest: Guest, target: str, storages: Collection[str], moving: Collection[int] = ()) -> list[str]:
    """Proxmox's own objections, but none to the `storages` that are mapped, or to guests that are `moving` away."""
    try:
        reply = api.get(_path(guest), target=target)
    except Refused as error:
        if error.status == NO_SUCH_CALL:
            # Containers have no precheck before version 9, and a preview should still find a missing privilege.
            if may(api, "VM.Migrate", f"/vms/{guest.vmid}"):
                return []
        elif error.status != _FORBIDDEN:
            return [f"Proxmox's precheck says: {error.reason}"]
        raise MayNotMigrate([guest]) from None
    objections = (reply.get("not_allowed_nodes") or reply.get("not-allowed-nodes") or {}).get(target) or {}
    devices = set(reply.get("local_resources") or ()) - set(reply.get("mapped-resources") or ())
    lacking = [name for name in objections.get("unavailable_storages", ()) if name not in storages]
    # Unlike its configuration, this list has what only a VM's snapshots refer to.
    discs = [disk["volid"] for disk in reply.get("local_disks") or () if int(disk.get("cdrom") or 0)]
    return [
        *(f"it or a snapshot of it has the local CD {name}" for name in sorted(discs) if "-cloudinit" not in name),
        *(f"it uses the local device {name}" for name in sorted(devices)),
        *(f"{target} lacks the storage {name}" for name in lacking),
        *(f"{target} lacks the device {name}" for name in objections.get("unavailable-resources", ())),
        *(
            f"HA keeps it off {target} ({blocker['cause']}, {blocker['sid']})"
            for blocker in objections.get("blocking-ha-resources", ())
            if (vmid := int(blocker["sid"].rpartition(":")[2])) == guest.vmid or vmid not in moving
        ),
    ]


def _path(guest: Guest) -> str:
    return f"/nodes/{guest.node}/{guest.type}/{guest.vmid}/migrate"
