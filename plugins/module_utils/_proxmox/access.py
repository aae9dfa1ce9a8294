"""Making sure that the whole cluster is in view. Proxmox leaves out what a token may not see, and says nothing."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any

from .._model.resources import PartialView
from .api import Api, ApiError
from .fetch import Fetcher

# Any one of a tree's privileges will do.
_NEEDED = {
    "/nodes": ("Sys.Audit",),
    "/vms": ("VM.Audit",),
    "/storage": ("Datastore.Audit",),
    "/pool": ("Pool.Audit",),
    "/sdn": ("SDN.Audit", "SDN.Use"),
}
# A hidden storage or bridge matters only once a guest uses it.
_NEEDED_THROUGHOUT = ("/nodes", "/vms", "/pool")
_SHOWN = 6


def check_access(fetch: Fetcher) -> None:
    granted = fetch.get("/access/permissions")

    def on(path: str) -> dict[str, int]:
        return granted[path] if path in granted else _privileges(fetch, path)

    missing = [] if "Sys.Audit" in on("/") else ["Sys.Audit on /"]
    for tree, privileges in _NEEDED.items():
        # The value says whether a privilege reaches the paths below.
        if not any(map(on(tree).get, privileges)):
            missing.append(f"{privileges[0]} on {tree}")
        elif tree in _NEEDED_THROUGHOUT:
            below = (path for path in sorted(granted) if path.startswith(f"{tree}/"))
            missing += [f"{privileges[0]} on {path}" for path in below if privileges[0] not in granted[path]]
    _refuse(missing)


def require(fetch: Fetcher, privilege: str, paths: Iterable[str], instead: str = "") -> None:
    """Call this for things that should have been listed and were not. They may just be gone."""
    missing: list[str] = []
    for path in sorted(set(paths)):
        if len(missing) <= _SHOWN and {privilege, instead}.isdisjoint(_privileges(fetch, path)):
            missing.append(f"{privilege} on {path}")
    _refuse(missing)


def may(fetch: Fetcher | Api, privilege: str, path: str) -> bool:
    return privilege in _privileges(fetch, path)


def start_census(fetch: Fetcher) -> Future[Any]:
    """A path under NoAccess is left out even of the list of permissions, but the metrics still name its guest."""
    return fetch.start("/cluster/metrics/export")


def counted_guests(census: Future[Any]) -> set[int] | None:
    """None where there are no metrics, as before Proxmox VE 8.2.5."""
    try:
        names = {row["id"] for row in census.result()["data"]}
    except ApiError:
        return None
    return {int(name.partition("/")[2]) for name in names if name.startswith(("qemu/", "lxc/"))}


def _privileges(fetch: Fetcher | Api, path: str) -> dict[str, int]:
    return fetch.get("/access/permissions", path=path).get(path) or {}


def _refuse(missing: list[str]) -> None:
    if missing:
        listed = ", ".join(missing[:_SHOWN]) + (" and more" if len(missing) > _SHOWN else "")
        raise PartialView(
            f"This login sees only part of the cluster. It lacks {listed}. Give the role PVEAuditor on / to the user "
            "and to its token, and remove any narrower or NoAccess entry below. See docs/privileges.md.",
            missing_privileges=missing,
        )
