"""The Proxmox API over HTTPS: logs in, moves on to the next host, retries reads and never repeats a write."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from .api import NODE_UNREACHABLE, OutcomeUnknown, Refused, Unreachable, form
from .members import is_quorate
from .options import Settings, settings_from
from .transport import Host, HostFailure, tls_context

# The waits, in seconds, before each round of the hosts.
RETRY_PAUSES = (0.0, 0.2, 1.0)
# A ticket lasts two hours.
RENEW_AFTER = 3600
_LOGIN = "/access/ticket"


def connect(options: Mapping[str, Any]) -> Client:
    """Nothing is sent until the first call."""
    return Client(settings_from(options))


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._context = tls_context(settings)
        self._hosts = {address: self._open(address) for address in settings.hosts}
        self._preferred = settings.hosts[0]
        self._headers: dict[str, str] = {}
        if settings.token_id:
            self._headers["Authorization"] = f"PVEAPIToken={settings.user}!{settings.token_id}={settings.token_secret}"
        self._login_lock = threading.Lock()
        self._login_refusal: Refused | None = None
        self._ticket = ""
        self._ticket_time = 0.0

    def get(self, path: str, /, **params: Any) -> Any:
        return self._call("GET", path, form(params))

    def post(self, path: str, /, **params: Any) -> Any:
        return self._call("POST", path, form(params))

    def put(self, path: str, /, **params: Any) -> Any:
        return self._call("PUT", path, form(params))

    def prefer_quorate_host(self) -> None:
        """A host that is cut off from the others still answers, with a frozen view."""
        for address in self._in_order() if len(self._hosts) > 1 else []:
            self._preferred = address
            try:
                members = self.get("/cluster/status")
            except Refused as error:
                if error.status == 401:
                    raise
                continue
            if is_quorate(members):
                return

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()

    def _open(self, address: str) -> Host:
        return Host(address, self._context, self._settings.timeout, lambda: self._headers)

    def _in_order(self) -> list[str]:
        start = self._settings.hosts.index(self._preferred)
        return self._settings.hosts[start:] + self._settings.hosts[:start]

    def _call(self, method: str, path: str, params: dict[str, Any]) -> Any:
        settings = self._settings
        ticket = "" if settings.token_id else self._valid_ticket()
        try:
            return self._deliver(method, path, params)
        except Refused as error:
            if error.status != 401:
                raise
            if settings.token_id:
                # Not the token's name: it may be the secret, pasted into the wrong field.
                raise Refused(
                    f"Proxmox rejected the API token of {settings.user}: {error.reason} (401). "
                    "Check api_user, api_token_id and api_token_secret, and that the token has not expired.",
                    401,
                    error.reason,
                ) from None
        # A request with a bad ticket is turned away before anything is done, so even a write can go again.
        self._valid_ticket(rejected=ticket)
        return self._deliver(method, path, params)

    def _deliver(self, method: str, path: str, params: dict[str, Any]) -> Any:
        repeatable = method == "GET" or path == _LOGIN
        failures: dict[str, HostFailure] = {}
        for attempt, pause in enumerate(RETRY_PAUSES, 1):
            addresses = [each for each in self._in_order() if each not in failures or not failures[each].lasting]
            if pause and addresses:
                time.sleep(pause)
            for address in addresses:
                try:
                    return self._send(address, method, path, params)
                except HostFailure as failure:
                    failures[address] = failure
                    if failure.sent and not repeatable:
                        raise OutcomeUnknown(f"The reply to {method} {path} was lost: {address}: {failure}.") from None
                except Unreachable as error:
                    # The host is well, and the node behind it is not. Another host would fare no better.
                    if not repeatable or attempt >= (2 if error.status == NODE_UNREACHABLE else len(RETRY_PAUSES)):
                        raise
                    break
        causes = "; ".join(f"{address}: {failure}" for address, failure in failures.items())
        raise Unreachable(f"Cannot reach the Proxmox API at {causes}.")

    def _send(self, address: str, method: str, path: str, params: dict[str, Any]) -> Any:
        if method == "GET":
            data = self._hosts[address].send(method, path, params)
        else:
            # On a connection that Proxmox is just closing as idle, a write's outcome would be unknown.
            with closing(self._open(address)) as host:
                data = host.send(method, path, params)
        self._preferred = address
        return data

    def _valid_ticket(self, rejected: str | None = None) -> str:
        with self._login_lock:
            # Trying a bad password again, once for each thread, would get the user locked out.
            if self._login_refusal:
                raise self._login_refusal
            if self._ticket and self._ticket != rejected and time.monotonic() - self._ticket_time > RENEW_AFTER:
                try:
                    self._log_in(self._ticket)
                except Refused:
                    rejected = self._ticket
            if not self._ticket or self._ticket == rejected:
                try:
                    self._log_in(self._settings.password)
                except Refused as error:
                    self._login_refusal = error
                    raise
            return self._ticket

    def _log_in(self, password: str) -> None:
        user, otp = self._settings.user, self._settings.otp
        advice = "Check api_user and api_password."
        try:
            reply = self._deliver("POST", _LOGIN, {"username": user, "password": password})
            if isinstance(reply, dict) and reply.get("NeedTFA"):
                advice = "This user needs a current one-time password in api_otp. An API token needs none."
                challenge = {"username": user, "password": f"totp:{otp}", "tfa-challenge": reply["ticket"]}
                reply = self._deliver("POST", _LOGIN, challenge) if otp else None
        except Refused:
            reply = None
        if not isinstance(reply, dict) or not {"ticket", "CSRFPreventionToken"} <= reply.keys():
            raise Refused(f"Proxmox rejected the login of {user}. {advice}", 401)
        self._ticket, self._ticket_time = reply["ticket"], time.monotonic()
        self._headers = {"Cookie": f"PVEAuthCookie={self._ticket}", "CSRFPreventionToken": reply["CSRFPreventionToken"]}
