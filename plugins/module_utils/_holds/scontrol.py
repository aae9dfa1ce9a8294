"""Slurm through scontrol's text, which unlike its JSON is alike in every version and fails with a failing status."""

from __future__ import annotations

import os
import re

from .platform import Deadline, candidate_names, run_tool
from .record import Conflict, HoldError


class SlurmNode:
    def __init__(self, name: str, flags: set[str], reason: str, user: str, time: int) -> None:
        self.name = name
        # The base state and its flags.
        self.flags = flags
        self.reason = reason
        self.user = user
        self.time = time

    @property
    def stamp(self) -> str:
        return f"{self.reason} [{self.user}@{self.time}]"

    @property
    def troubles(self) -> list[str]:
        """What else is going on, that a drain of ours would hide or an undrain would cancel."""
        beside = ("DOWN", "FAIL", "ERROR", "FUTURE", "INVALID_REG", "REBOOT", "POWER")
        return sorted(flag for flag in self.flags if flag.startswith(beside))


class Reservation:
    def __init__(self, name: str, start: int, end: int, nodes: str) -> None:
        self.name = name
        self.start = start
        self.end = end
        self.nodes = nodes


def parse_nodes(text: str) -> list[SlurmNode]:
    nodes = []
    for block in ("\n" + text).split("\nNodeName=")[1:]:
        # Fields start three spaces in, and the later lines of a reason further.
        state = re.search(r"\n   State=(\S+)", block)
        if not state:
            raise HoldError("A node in scontrol's reply has no state, so the reply cannot be trusted.")
        first, _, rest = block.partition("\n   Reason=")[2].partition("\n")
        more = re.match(r"(?:    .*\n)*", rest)[0]  # type: ignore[index]
        reason, user, time = first, "", 0
        if stamp := re.fullmatch(r"(.*) \[(\S*)@(\d+)\]", first):
            reason, user, time = stamp[1], stamp[2], int(stamp[3])
        flags = set(re.findall(r"[A-Z_]+", state[1]))
        nodes.append(SlurmNode(block.split(None, 1)[0], flags, " ".join([reason, *more.split()]), user, time))
    if not nodes:
        raise HoldError(f"scontrol's reply about nodes cannot be read: {text[:200]!r}")
    return nodes


def parse_reservations(text: str) -> list[Reservation]:
    if text.startswith("No reservations in the system"):
        return []
    found = re.findall(r"^ReservationName=(.*) StartTime=(\d+) EndTime=(\d+) .*\n   Nodes=(\S*) ", text, re.MULTILINE)
    if not found or ("\n" + text).count("\nReservationName=evenkeel.") != sum(
        name.startswith("evenkeel.") for name, *_ in found
    ):
        raise HoldError(f"scontrol's reply about reservations cannot be read: {text[:200]!r}")
    return [Reservation(name, int(start), int(end), nodes) for name, start, end, nodes in found]


class Scontrol:
    def __init__(self, deadline: Deadline, program: str | None, slurm_conf: str | None) -> None:
        self.deadline = deadline
        self._program = program or "scontrol"
        # These would change the output, or send the command to another cluster.
        self._env = {k: v for k, v in os.environ.items() if not k.startswith(("SCONTROL_", "SLURM_CLUSTERS"))}
        self._env["SLURM_TIME_FORMAT"] = "%s"
        if slurm_conf:
            self._env["SLURM_CONF"] = slurm_conf
        if slurm_conf and not os.path.isfile(slurm_conf):
            # scontrol would keep trying for a minute.
            raise HoldError(f"slurm_conf: there is no file {slurm_conf}.")

    def reservations(self) -> list[Reservation]:
        return parse_reservations(self._run("show", "reservation"))

    def nodes(self) -> list[SlurmNode]:
        return parse_nodes(self._run("--all", "show", "node"))

    def node(self, typed: str | None) -> SlurmNode:
        names = candidate_names(os.environ.get("SLURMD_NODENAME") if typed is None else typed)
        for name in names:
            if node := self._node(name):
                return node
        for name in names:
            aliases = self._run("show", "aliases", name).split()
            if len(aliases) > 1:
                raise HoldError(f"node: host {name} runs the Slurm nodes {', '.join(aliases)}. Name one.")
            if aliases and (node := self._node(aliases[0])):
                return node
        raise HoldError(f"node: Slurm has no node or host {names[0]!r}.")

    def create_reservation(self, name: str, node: str, *settings: str) -> None:
        self._run("create", "reservation", f"ReservationName={name}", f"Nodes={node}", "Users=root", *settings)

    def delete_reservation(self, name: str) -> None:
        self._run("delete", f"ReservationName={name}")

    def update_node(self, node: str, *settings: str) -> None:
        self._run("update", f"NodeName={node}", *settings)

    def _node(self, name: str) -> SlurmNode | None:
        absent = f"Node {name} not found"
        text = self._run("--all", "show", "node", name, absent=absent)
        # To Slurm, ALL and the name of a node set stand for many nodes.
        return None if text == absent else next((node for node in parse_nodes(text) if node.name == name), None)

    def _run(self, *arguments: str, absent: str | None = None) -> str:
        done = run_tool([self._program, *arguments], self.deadline, self._env)
        if not done.status:
            return done.output
        said = " ".join((done.output + " " + done.errors).split())
        if absent and absent in said:
            return absent
        raced = "Duplicate reservation name" in said or (arguments[0] == "delete" and "reservation is invalid" in said)
        raise (Conflict if raced else HoldError)(f"scontrol {' '.join(arguments)[:80]} failed: {said[-500:]}")
