"""Mounts, space, inodes and ZFS pools."""

from __future__ import annotations

import os

from .. import values
from ..patterns import Pattern
from .kind import Failed, Warned, expect, expect_between, kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..host import Host, Mount
    from ..values import Amount

ZFS = "/proc/spl/kstat/zfs"


@kind(
    required=("path",),
    path=values.path,
    fstype=values.each(Pattern),
    source=values.each(Pattern),
    options=values.each(Pattern, commas=True),
)
def mount(
    host: Host,
    path: str,
    fstype: Sequence[Pattern] = (),
    source: Sequence[Pattern] = (),
    options: Sequence[Pattern] = (),
) -> str:
    found = _mounted_at(host, path)
    for wanted in fstype:
        expect(wanted.matches(found.fstype), f"type is {found.fstype}, not {wanted}")
    for wanted in source:
        expect(wanted.matches(found.source), f"source is {found.source}, not {wanted}")
    for wanted in options:
        expect(wanted.matches(found.options, *found.options.split(",")), f"expected {wanted} in {found.options}")
    # A dead server leaves its mount in the table, so ask it something. A refusal is an answer too.
    try:
        os.statvfs(path)
    except PermissionError:
        return f"{found.fstype} from {found.source}, closed to this user"
    return f"{found.fstype} from {found.source}"


@kind(
    required=("path",),
    one_of=("max_used", "min_free", "min_total", "max_total"),
    path=values.path,
    mounted=values.boolean,
    max_used=values.size_or_share,
    min_free=values.size_or_share,
    min_total=values.size,
    max_total=values.size,
)
def space(host: Host, path: str, mounted: bool = True, **limits: Any) -> str:
    found = _usage(host, path, mounted)
    total, unused, free = (blocks * found.f_frsize for blocks in (found.f_blocks, found.f_bfree, found.f_bavail))
    return within_limits(total, total - unused, free, values.show_size, **limits)


@kind(
    required=("path",),
    one_of=("max_used", "min_free", "min_total", "max_total"),
    path=values.path,
    mounted=values.boolean,
    max_used=values.count_or_share,
    min_free=values.count_or_share,
    min_total=values.whole(),
    max_total=values.whole(),
)
def inodes(host: Host, path: str, mounted: bool = True, **limits: Any) -> str:
    found = _usage(host, path, mounted)
    if not found.f_files:
        return "the file system has no limit on inodes"
    return within_limits(found.f_files, found.f_files - found.f_ffree, found.f_favail, "{:.0f}".format, **limits)


def within_limits(
    total: int,
    used: int,
    free: int,
    show: Callable[[float], str],
    max_used: Amount | None = None,
    min_free: Amount | None = None,
    min_total: float | None = None,
    max_total: float | None = None,
) -> str:
    """Shares are of what an ordinary user can fill, as in df."""
    expect_between(total, min_total, max_total, "the total", show)
    usable = used + free
    seen = f"{used / (usable or 1):.1%} used, {show(free)} free"
    if max_used and used:
        expect(used < max_used.of(usable), f"{seen}; the limit is {max_used} used")
    if min_free:
        expect(free >= min_free.of(usable), f"{seen}; the minimum is {min_free} free")
    return seen


def _usage(host: Host, path: str, mounted: bool) -> os.statvfs_result:
    if mounted:
        _mounted_at(host, path)
    return os.statvfs(path)


def _mounted_at(host: Host, path: str) -> Mount:
    found = host.mounts.get(path)
    if found is None or found.fstype == "autofs":
        # Looking inside follows links and wakes an automounter.
        os.path.exists(path + "/.")
        host.forget_mounts()
        found = host.mounts.get(os.path.realpath(path))
    if found is None or found.fstype == "autofs":
        raise Failed("not mounted")
    return found


@kind(named_by=("pool",), pool=values.word, degraded=values.choice("fail", "warn"))
def zfs(host: Host, pool: str | None = None, degraded: str = "fail") -> str:
    states = {name: state for name, state in zfs_pools(host).items() if pool in (None, name)}
    expect(states, "the pool is not imported" if pool else "no pool is imported")
    unwell = {name: state for name, state in states.items() if state != "ONLINE"}
    seen = ", ".join(f"{name} is {state}" for name, state in (unwell or states).items())
    if degraded == "warn" and set(unwell.values()) == {"DEGRADED"}:
        raise Warned(seen)
    expect(not unwell, seen)
    return seen


def zfs_pools(host: Host) -> dict[str, str]:
    """Unlike the zpool command, these files still answer when a pool is suspended."""
    return {name: state for name in host.entries(ZFS) if (state := host.read_or(f"{ZFS}/{name}/state"))}
