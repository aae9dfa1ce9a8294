"""Ask systemd about units."""

from __future__ import annotations

from .host import Host


def has_systemd(host: Host) -> bool:
    return host.exists("/run/systemd/system")


def show_units(host: Host, units: list[str], *properties: str) -> dict[str, dict[str, str]]:
    """Properties by unit, in one call. A property that systemd prints several times has one line for each."""
    if not units:
        return {}
    output = host.run("systemctl", "show", f"--property=Id,{','.join(properties)}", "--", *units)
    shown = {}
    for unit, block in zip(units, output.strip().split("\n\n")):
        values: dict[str, list[str]] = {name: [] for name in ("Id", *properties)}
        for name, _, value in (line.partition("=") for line in block.splitlines()):
            values.setdefault(name, []).append(value)
        shown[unit] = {name: "\n".join(lines) for name, lines in values.items()}
    return shown


def drop_in_path(unit: str, subject: str = "cpus") -> str:
    return f"/etc/systemd/system/{unit}.d/90-evenkeel-{subject}.conf"
