"""NHC's built-in checks, each as a list of ours. Options without a value are removed afterwards."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from .call import Call, Checks, count, kibibytes, plain_user, size, size_text
from .matching import as_pattern, as_regex, line_options
from .shell import PER_CPU, Unconvertible

_FILE_STATES = {"e": "present", "f": "file", "d": "directory", "c": "character", "b": "block", "p": "pipe"}
_FILE_STATES |= {"S": "socket", "h": "link", "L": "link"}
_FILE_ACCESS = {"r": "read", "w": "write", "x": "execute"}
_FILE_BITS = {"u": 0o4000, "g": 0o2000, "k": 0o1000}
_HOOKS = {"e": "on failure, run", "E": "when found, run"}


def _action(call: Call) -> str | None:
    return "warn" if call.has("0") else None


def _mount(access: list[str], call: Call) -> Checks:
    if call.arguments and call.arguments[0].startswith("/"):
        path, *rest = call.positional(4)
        paths = [path]
        call.flags = {letter: [value] for letter, value in zip("st" if access else "sto", rest) if value}
    else:
        call.read_flags("0rE:F:O:e:f:o:s:t:", {"r": "mount it again", **_HOOKS})
        paths = call.some([*call.flags.get("f", []), *call.flags.get("F", []), *call.arguments], "mount point")
    source, fstype, options = ([as_pattern(match) for match in call.flags.get(letter, [])] for letter in "sto")
    wanted = {"fstype": _single(fstype), "source": _single(source), "options": access + options}
    return [{"type": "mount", "path": path, **wanted, "action": _action(call)} for path in paths]


def _single(items: list[str]) -> str | list[str]:
    return items[0] if len(items) == 1 else items


def _usage(kind: str, limits: tuple[str, ...], call: Call) -> Checks:
    path, *amounts = call.positional(1 + len(limits))
    read = size if kind == "space" else count
    # NHC passes where the path is no mount point, and files rely on that for /var and /tmp.
    return [{"type": kind, "path": path, "mounted": False, **dict(zip(limits, map(read, amounts)))}]


def _total(kind: dict[str, Any], call: Call) -> Checks:
    least, most, slack = call.positional(3, needed=2)
    low, high = kibibytes(least), kibibytes(most)
    if re.fullmatch("[0-9]{1,2}%", slack):
        share = int(slack[:-1]) / 100  # NHC takes it of the size that it finds.
        low, high = math.floor(low / (1 + share) / 1024) << 10, math.ceil(high / (1 - share) / 1024) << 10
    elif slack:
        low, high = max(0, low - kibibytes(slack)), high + kibibytes(slack)
    return [{**kind, "min_total": size_text(low), "max_total": size_text(high)}]


def _free(kind: dict[str, Any], option: str, call: Call) -> Checks:
    return [{**kind, option: size_text(kibibytes(call.positional(1)[0]))}]


def _cpus(call: Call) -> Checks:
    return [{"type": "cpus", **dict(zip(("sockets", "cores", "threads"), map(count, call.positional(3, needed=0))))}]


def _load(call: Call) -> Checks:
    checks: dict[str, dict[str, Any]] = {}
    for option, limit in zip(("max_1m", "max_5m", "max_15m"), call.positional(3, needed=0)):
        amount, _, per = limit[1:].partition(":") if limit.startswith(PER_CPU) else (limit, "", "")
        if amount:
            checks.setdefault(per, {"type": "load", "per": per})[option] = count(amount)
    return list(checks.values()) or [{"type": "load"}]


def _ethernet(call: Call) -> Checks:
    interface = call.positional(1)[0]
    if re.search(r"[*?\[]", interface):
        raise Unconvertible(f"the interface {interface} is a pattern")
    return [{"type": "link", "interface": interface, "state": "present"}]


def _myrinet(call: Call) -> Checks:
    return [*_ethernet(call), {"type": "file", "path": "/proc/modules", "match": ["^gm "]}]


def _infiniband(call: Call) -> Checks:
    rate, device = call.positional(2, needed=0)
    return [{"type": "infiniband", "device": device, "min_rate": count(rate)}]


def _mcelog(call: Call) -> Checks:
    call.notes.append("memory errors now come from EDAC, with the daily rate averaged since boot")
    return [
        {
            "type": "memory_errors",
            "max_corrected_per_day": count(call.variables.get("MCELOG_MAX_CORRECTED_RATE", "9")),
            "max_uncorrected": count(call.variables.get("MCELOG_MAX_UNCORRECTED_RATE", "0")),
        }
    ]


def _service(call: Call) -> Checks:
    verbs = {"S": "start", "r": "restart", "c": "stop and start", "s": "stop", "k": "kill"}
    call.read_flags("0E:SVcd:e:fkm:rsu:v", _HOOKS)
    service = " ".join(call.some(call.arguments, "service"))
    call.dropped += [f"{verb} the service {service}" for letter, verb in verbs.items() if call.has(letter)]
    match = call.flag("m") or "*" + (call.flag("d") or service)
    if match.startswith("!"):
        raise Unconvertible(f"the match {match} is negated")
    which = {"command_line": as_regex(match)} if call.has("f") else {"program": as_pattern(match)}
    limits = {"user": plain_user(call.flag("u")), "max": 0 if call.has("skE") else None, "action": _action(call)}
    return [{"type": "process", "name": f"process {service}", **which, **limits}]


def _daemon(most: int | None, call: Call) -> Checks:
    daemon, user, arguments = call.positional(3)
    wanted = {"command_line": as_regex("*" + f"{daemon} {arguments}".strip() + "*"), "user": plain_user(user)}
    return [{"type": "process", "name": f"process {daemon}", **wanted, "max": most}]


def _file_test(call: Call) -> Checks:
    call.read_flags("!s" + "".join([*_FILE_STATES, *_FILE_ACCESS, *_FILE_BITS]))
    paths = call.some(call.arguments, "file")
    states = {state for letter, state in _FILE_STATES.items() if call.has(letter)} - {"present"}
    if any(re.search(r"[*?\[]", path) for path in paths):
        raise Unconvertible("a path is a glob")
    if set(call.flags) == {"!", "e"}:
        return [{"type": "file", "path": path, "state": "absent"} for path in paths]
    if call.has("!") or len(states) > 1:
        raise Unconvertible("this mix of tests has no equal here")
    bits = sum(bit for letter, bit in _FILE_BITS.items() if call.has(letter))
    wanted = {
        "state": states.pop() if states else None,
        "access": [right for letter, right in _FILE_ACCESS.items() if call.has(letter)],
        "mode_includes": f"{bits:04o}" if bits else None,
        "empty": False if call.has("s") else None,
    }
    return [{"type": "file", "path": path, **wanted} for path in paths]


def _file_stat(call: Call) -> Checks:
    call.read_flags("G:M:P:T:U:g:m:n:o:p:t:u:")
    texts = {"owner": "uU", "group": "gG", "mode": "mp", "mode_includes": "MP"}
    numbers = {"max_age": "n", "min_age": "o", "major": "t", "minor": "T"}
    wanted: dict[str, Any] = {option: call.flag(letters) for option, letters in texts.items()}
    wanted |= {option: count(call.flag(letter) or "") for option, letter in numbers.items()}
    return [{"type": "file", "path": path, **wanted} for path in call.some(call.arguments, "file")]


def _file_contents(call: Call) -> Checks:
    path, *matches = call.some(call.arguments, "file")
    return [{"type": "file", "path": path, **line_options(matches, trimmed=True)}]


def _program(call: Call, argv: list[str], **options: Any) -> Checks:
    return [{"type": "command", "command": argv, "environment": call.exported, **options}]


def _command(default: list[str], call: Call) -> Checks:
    call.read_flags("C:M:e:m:r:t:")
    argv = [call.flag("e") or ""] if call.has("e") else default or call.some(call.arguments, "command")
    if len(argv) == 1:
        if shell := re.search(r"""[|&;<>()$`'"\\]""", argv[0]):
            raise Unconvertible(f"its command uses the shell's {shell[0]}")
        argv = call.some(argv[0].split(), "command")
    limits = {"status": count(call.flag("r") or ""), "timeout": count(call.flag("t") or "")}
    return _program(call, argv, **limits, **line_options(call.flags.get("m", [])))


def _gpu_tool(variable: str, program: str, arguments: str, call: Call) -> Checks:
    argv = f"{call.variables.get(variable) or program} {call.variables.get(variable + '_ARGS') or arguments}".split()
    return _program(call, argv, timeout=30)


def _raw_dmi(call: Call) -> Checks:
    words = call.some(call.arguments, "match")
    return _program(call, ["dmidecode"], **line_options([" ".join(words).replace("! ", "!", words[0] == "!")]))


def _ping(call: Call) -> Checks:
    call.read_flags("I:W:c:i:s:t:w:")
    flags = {"c": "1", **{letter: given[-1] for letter, given in call.flags.items()}}
    argv = ["ping", "-nq", *(word for letter, value in flags.items() for word in (f"-{letter}", value))]
    targets = call.some(call.arguments, "host")
    return [_program(call, [*argv, target], name=f"ping {target}", timeout=15)[0] for target in targets]


def _socket(call: Call) -> Checks:
    call.read_flags("0E:e:l:n:p:s:", _HOOKS)
    address, _, port = (call.flag("l") or "").rpartition(":")
    protocol = (call.flag("p") or "").rstrip("*")
    if not protocol or call.flag("s") != ("LISTEN" if protocol == "tcp" else None) or call.has("E"):
        raise Unconvertible("only a test for a listening TCP or UDP port converts")
    where = {"port": count(port), "protocol": protocol, "address": address.strip("*")}
    return [{"type": "socket", "name": call.flag("n"), **where, "action": _action(call)}]


CONVERTERS: dict[str, Callable[[Call], Checks]] = {
    "check_cmd_dmesg": partial(_command, ["dmesg"]),
    "check_cmd_output": partial(_command, []),
    "check_cmd_status": partial(_command, []),
    "check_dmi_raw_data_match": _raw_dmi,
    "check_file_contents": _file_contents,
    "check_file_stat": _file_stat,
    "check_file_test": _file_test,
    "check_fs_free": partial(_usage, "space", ("min_free",)),
    "check_fs_ifree": partial(_usage, "inodes", ("min_free",)),
    "check_fs_inodes": partial(_usage, "inodes", ("min_total", "max_total")),
    "check_fs_iused": partial(_usage, "inodes", ("max_used",)),
    "check_fs_mount": partial(_mount, []),
    "check_fs_mount_ro": partial(_mount, ["ro"]),
    "check_fs_mount_rw": partial(_mount, ["rw"]),
    "check_fs_size": partial(_usage, "space", ("min_total", "max_total")),
    "check_fs_used": partial(_usage, "space", ("max_used",)),
    "check_hw_cpuinfo": _cpus,
    "check_hw_eth": _ethernet,
    "check_hw_gm": _myrinet,
    "check_hw_ib": _infiniband,
    "check_hw_mcelog": _mcelog,
    "check_hw_mem": partial(_total, {"type": "memory", "with_swap": True}),
    "check_hw_mem_free": partial(_free, {"type": "memory", "with_swap": True}, "min_available"),
    "check_hw_physmem": partial(_total, {"type": "memory"}),
    "check_hw_physmem_free": partial(_free, {"type": "memory"}, "min_available"),
    "check_hw_swap": partial(_total, {"type": "swap"}),
    "check_hw_swap_free": partial(_free, {"type": "swap"}, "min_free"),
    "check_net_ping": _ping,
    "check_net_socket": _socket,
    "check_nv_healthmon": partial(_gpu_tool, "NVIDIA_HEALTHMON", "nvidia-healthmon", "-e -v"),
    "check_nvsmi_healthmon": partial(_gpu_tool, "NVIDIA_SMI_HEALTHMON", "nvidia-smi", "-q"),
    "check_ps_blacklist": partial(_daemon, 0),
    "check_ps_daemon": partial(_daemon, None),
    "check_ps_loadavg": _load,
    "check_ps_service": _service,
}
WITHOUT_EQUAL = {
    "check_dmi_data_match",
    "check_moab_rm",
    "check_moab_sched",
    "check_moab_torque",
    "check_ps_cpu",
    "check_ps_kswapd",
    "check_ps_mem",
    "check_ps_physmem",
    "check_ps_time",
    "check_ps_unauth_users",
    "check_ps_userproc_lineage",
}
