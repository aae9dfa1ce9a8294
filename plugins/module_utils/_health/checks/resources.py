"""Memory, swap, CPUs and how hard they are pressed."""

from __future__ import annotations

from .. import values
from .kind import Failed, expect, expect_between, kind
from .storage import within_limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..host import Host
    from ..values import Amount


@kind(
    one_of=("min_total", "max_total", "min_available"),
    min_total=values.size,
    max_total=values.size,
    min_available=values.size_or_share,
    with_swap=values.boolean,
)
def memory(
    host: Host,
    min_total: int | None = None,
    max_total: int | None = None,
    min_available: Amount | None = None,
    with_swap: bool = False,
) -> str:
    total = host.memory["MemTotal"] + with_swap * host.memory["SwapTotal"]
    available = host.memory["MemAvailable"] + with_swap * host.memory["SwapFree"]
    expect_between(total, min_total, max_total, "the total", values.show_size)
    seen = f"{values.show_size(available)} of {values.show_size(total)} available"
    expect(not min_available or available >= min_available.of(total), f"{seen}; the minimum is {min_available}")
    return seen


@kind(
    one_of=("min_total", "max_total", "max_used", "min_free"),
    min_total=values.size,
    max_total=values.size,
    max_used=values.size_or_share,
    min_free=values.size_or_share,
)
def swap(host: Host, **limits: Any) -> str:
    total, free = host.memory["SwapTotal"], host.memory["SwapFree"]
    seen = within_limits(total, total - free, free, values.show_size, **limits)
    return seen if total else "no swap"


@kind(one_of=("sockets", "cores", "threads"), sockets=values.whole(1), cores=values.whole(1), threads=values.whole(1))
def cpus(host: Host, **wanted: int) -> str:
    for what, count in wanted.items():
        expect(host.cpus[what] == count, f"{host.cpus[what]} {what} online, not {count}")
    return ", ".join(f"{what} {count}" for what, count in host.cpus.items())


@kind(
    one_of=("max_1m", "max_5m", "max_15m"),
    max_1m=values.number,
    max_5m=values.number,
    max_15m=values.number,
    per=values.choice("host", "socket", "core", "thread"),
)
def load(host: Host, per: str = "host", **limits: float) -> str:
    averages = dict(zip(("max_1m", "max_5m", "max_15m"), host.read("/proc/loadavg").split()))
    scale = 1 if per == "host" else host.cpus[per + "s"]
    for name, limit in limits.items():
        seen = f"the {name[4:-1]}-minute load is {averages[name]}"
        expect(float(averages[name]) < limit * scale, f"{seen}; the limit is {limit * scale:g}")
    return " ".join(averages.values())


@kind(
    required=("resource", "max"),
    resource=values.choice("cpu", "memory", "io"),
    max=values.percent,
    stalled=values.choice("some", "full"),
    window=values.choice("10", "60", "300"),
)
def pressure(host: Host, resource: str, max: float, stalled: str = "some", window: str = "60") -> str:
    rows = {row[0]: row[1:] for row in map(str.split, host.read_or(f"/proc/pressure/{resource}").splitlines())}
    expect(stalled in rows, "the kernel does not report this pressure; boot it with psi=1")
    share = float(dict(field.split("=") for field in rows[stalled])[f"avg{window}"])
    seen = f"stalled for {share:g}% of the last {window} s"
    expect(share < max, f"{seen}; the limit is {max:g}%")
    return seen


@kind()
def cpu_partition(host: Host) -> str:
    from ..._cpu.drift import find_drift

    if drift := find_drift(host.root or "/"):
        raise Failed(" ".join(drift))
    return "as it was applied"
