"""Restart the kubelet around a change, and take the change back if the kubelet does not come up."""

from __future__ import annotations

import http.client
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress

from ..._errors import EvenkeelError
from ..edits import Edits
from ..host import Host
from ..systemd import show_units
from .checkpoint import CPU_STATE, MEMORY_STATE, read_checkpoint
from .installation import Installation
from .restart import Setup, running_pods
from .settings import is_static

# The kubelet opens this socket only after the CPU and memory managers have accepted their checkpoints.
# /healthz answers before that.
DEVICE_PLUGIN_SOCKET = "/var/lib/kubelet/device-plugins/kubelet.sock"


class Service:
    def __init__(self, host: Host, kubelet: Installation, timeout: float) -> None:
        self.host, self.kubelet, self.timeout = host, kubelet, timeout
        self.unit = str(kubelet.service)

    def change(self, edits: Edits, stale_files: Callable[[], set[str]], before: Setup, after: Setup) -> None:
        """`stale_files` is asked once the kubelet has stopped, when its pods and checkpoints can no longer change."""
        paths = {name: f"{self.kubelet.state_folder}/{name}" for name in (CPU_STATE, MEMORY_STATE)}
        saved: dict[str, str | None] = {}
        self._stop()
        try:
            saved = {path: self.host.read(path) for path in paths.values()}
            for name in stale_files():
                self.host.write(paths[name], None)
            edits.apply()
            self._start(after)
            self._require_in_force(after)
        except EvenkeelError as error:
            raise self._roll_back(error, edits, saved, before) from None

    def _require_in_force(self, setup: Setup) -> None:
        """A kubelet that never read our file is healthy too."""
        checkpoint = read_checkpoint(self.host, self.kubelet.state_folder) if self.kubelet.running else None
        if checkpoint and is_static(setup.config) and checkpoint.policy != "static":
            raise EvenkeelError(
                f"The kubelet started with the CPU policy {checkpoint.policy}, so it does not read the file that we "
                "wrote, or something overrides it. Name the file that it reads with path."
            )

    def _roll_back(
        self, cause: EvenkeelError, edits: Edits, saved: dict[str, str | None], before: Setup
    ) -> EvenkeelError:
        try:
            self._stop()
            edits.undo()
            for path, text in saved.items():
                self.host.write(path, text)
            self._start(before)
        except EvenkeelError as error:
            return EvenkeelError(f"{cause} Going back to the old settings failed too: {error}", healthy=False)
        message = f"{cause} The old settings are back, and the kubelet is healthy."
        return EvenkeelError(message, **cause.details, rolled_back=True, healthy=True)

    def _stop(self) -> None:
        if self.kubelet.running:
            self.host.run("systemctl", "stop", "--", self.unit)

    def _start(self, setup: Setup) -> None:
        if not self.kubelet.running:
            return
        old_socket = self._socket_time()
        since = int(time.time())
        with suppress(EvenkeelError):  # A unit that has not failed may not be loaded.
            self.host.run("systemctl", "reset-failed", "--", self.unit)
        self.host.run("systemctl", "start", "--no-block", "--", self.unit)
        start = time.monotonic()
        while awaited := self._awaited(setup, old_socket):
            if self._has_exited():
                raise EvenkeelError(f"The kubelet exited: {self._last_words(since)}")
            if (waited := time.monotonic() - start) > self.timeout:
                raise EvenkeelError(f"After {self.timeout:g} s, {awaited}: {self._last_words(since)}")
            time.sleep(min(0.5 + waited / 5, 5))

    def _awaited(self, setup: Setup, old_socket: int | None) -> str | None:
        if self._socket_time() in (None, old_socket):
            return "the kubelet's CPU manager had not started"
        if not answers_healthz(setup):
            return "the kubelet did not answer on /healthz"
        if setup.keeper.uid and all(pod.uid != setup.keeper.uid for pod in running_pods(self.host)):
            return "the pod that keeps the shared pool had not started"
        return None

    def _socket_time(self) -> int | None:
        try:
            return os.stat(self.host.root + DEVICE_PLUGIN_SOCKET).st_mtime_ns
        except OSError:
            return None

    def _has_exited(self) -> bool:
        unit = show_units(self.host, [self.unit], "ActiveState", "SubState", "NRestarts")[self.unit]
        return unit["ActiveState"] == "failed" or "auto-restart" in unit["SubState"] or unit["NRestarts"] != "0"

    def _last_words(self, since: int) -> str:
        try:
            log = self.host.run("journalctl", f"--unit={self.unit}", f"--since=@{since}", "-n", "300", "-o", "cat")
        except EvenkeelError:
            log = ""
        lines = log.splitlines()
        fatal = [
            line for line in lines if any(sign in line for sign in ("command failed", "Failed to start", "panic:"))
        ]
        errors = [line for line in lines if line.startswith(("E", "F"))]
        return (fatal[:1] or errors[-1:] or [f"see journalctl -u {self.unit}"])[0][:600].rstrip(".") + "."


def answers_healthz(setup: Setup) -> bool:
    port = int(setup.config.get("healthzPort", 10248))
    if not port:
        return True
    address = setup.config.get("healthzBindAddress")
    # On an IPv6 node, k3s and RKE2 before 1.32 choose ::1 by a flag of their own.
    return any(_is_healthy(each, port) for each in ([address] if address else ["127.0.0.1", "::1"]))


def _is_healthy(address: str, port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(address, port, timeout=10)) as connection:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
