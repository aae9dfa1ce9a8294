"""Network links, InfiniBand ports and listening sockets."""

from __future__ import annotations

import sys

from .. import values
from .kind import Failed, expect, kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..host import Host

NET = "/sys/class/net"
INFINIBAND = "/sys/class/infiniband"
_LISTENING = {"tcp": "0A", "udp": "07"}


@kind(
    required=("interface",),
    interface=values.word,
    state=values.choice("up", "present"),
    min_speed=values.whole(1),
    mtu=values.whole(1),
)
def link(host: Host, interface: str, state: str = "up", min_speed: int = 0, mtu: int | None = None) -> str:
    seen = link_state(host, interface)
    expect(seen, "no such interface")
    expect(state in ("present", seen), seen)
    if mtu:
        found = int(host.read(f"{NET}/{interface}/mtu"))
        expect(found == mtu, f"MTU is {found}, not {mtu}")
    if min_speed:
        speed = link_speed(host, interface)
        expect(speed, "its speed is unknown")
        expect(speed >= min_speed, f"{speed} Mb/s, below {min_speed}")
        return f"{seen}, {speed} Mb/s"
    return seen


def link_state(host: Host, interface: str) -> str:
    state = host.read_or(f"{NET}/{interface}/operstate")
    # Loopback and tunnels never report more than this.
    return "up" if state == "unknown" and host.read_or(f"{NET}/{interface}/carrier") == "1" else state


def link_speed(host: Host, interface: str) -> int:
    return max(0, int(host.read_or(f"{NET}/{interface}/speed") or 0))


@kind(named_by=("device",), device=values.word, min_rate=values.number)
def infiniband(host: Host, device: str | None = None, min_rate: float = 0) -> str:
    """One good port is enough among those that `device` names: mlx5_0:1, mlx5_0, or all."""
    seen = []
    for port, state, rate in infiniband_ports(host, device):
        seen.append(f"{port} is {state} at {rate:g} Gb/s")
        if state == "ACTIVE" and rate >= min_rate:
            return seen[-1]
    expect(seen, "no such port" if device else "no InfiniBand port")
    raise Failed(", ".join(seen) + (f"; expected ACTIVE at {min_rate:g} Gb/s" if min_rate else ""))


def infiniband_ports(host: Host, device: str | None = None) -> Iterator[tuple[str, str, float]]:
    adapter, _, number = (device or "").partition(":")
    for name in [adapter] if adapter else host.entries(INFINIBAND):
        for port in host.entries(f"{INFINIBAND}/{name}/ports"):
            if number in ("", port):
                folder = f"{INFINIBAND}/{name}/ports/{port}"
                state, physical = (host.read(f"{folder}/{file}").split()[-1] for file in ("state", "phys_state"))
                rate = float(host.read_or(f"{folder}/rate", "0").split()[0])
                yield f"{name}:{port}", state if physical == "LinkUp" else physical, rate


def _address(value: object) -> bytes:
    from ipaddress import ip_address

    return ip_address(values.word(value).strip("[]")).packed


@kind(required=("port",), port=values.whole(1, 65535), protocol=values.choice("tcp", "udp"), address=_address)
def socket(host: Host, port: int, protocol: str = "tcp", address: bytes | None = None) -> str:
    for bound in _bound_addresses(host, protocol, port):
        everywhere = not any(bound) and len(bound) >= len(address or b"")
        if address is None or everywhere or address in (bound, bound.removeprefix(bytes(10) + b"\xff\xff")):
            return f"listening on {protocol} port {port}"
    raise Failed(f"nothing listens on {protocol} port {port}" + (" at that address" if address else ""))


def _bound_addresses(host: Host, protocol: str, port: int) -> Iterator[bytes]:
    for table in filter(host.exists, (f"/proc/net/{protocol}", f"/proc/net/{protocol}6")):
        with open(host.root + table, "rb") as rows:
            next(rows)
            for row in rows:
                _, local, _, state, _ = row.decode().split(None, 4)
                if state != _LISTENING[protocol] and protocol == "tcp":
                    break  # Listeners come first, and a busy host has many connections after them.
                if state == _LISTENING[protocol] and int(local[-4:], 16) == port:
                    words = (int(local[at : at + 8], 16) for at in range(0, len(local) - 5, 8))
                    yield b"".join(word.to_bytes(4, sys.byteorder) for word in words)
