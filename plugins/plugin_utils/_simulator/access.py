"""Who a request comes from, and what they may do."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from urllib.parse import unquote

from .protocol import Refusal
from .state import Account
from .world import World

PRIVILEGES = [
    *("Datastore.Allocate", "Datastore.AllocateSpace", "Datastore.Audit", "Mapping.Audit", "Mapping.Use"),
    *("Pool.Allocate", "Pool.Audit", "SDN.Audit", "SDN.Use", "Sys.Audit", "Sys.Console", "Sys.Modify"),
    *("Sys.PowerMgmt", "VM.Allocate", "VM.Audit", "VM.Config.CPU", "VM.Config.Disk", "VM.Config.Memory"),
    *("VM.Config.Options", "VM.Migrate", "VM.PowerMgmt"),
]
ROOT = "root@pam"
USER = "evenkeel@pve"
TOKEN = "simulator"
# Long and distinct, so that a test can search a log for them.
PASSWORD = "simulated-password-7c1e"
TOKEN_SECRET = "51b0a7ed-0000-4000-8000-5ec2e75ec2e7"


def granted(account: Account, path: str) -> list[str]:
    while path not in account.acl and path != "/":
        path = path.rpartition("/")[0] or "/"
    return account.acl.get(path, [])


class Access:
    def __init__(self, world: World) -> None:
        self.world = world
        usual = ((ROOT, PASSWORD), (USER, PASSWORD), (f"{USER}!{TOKEN}", TOKEN_SECRET))
        accounts = [*(Account(name, secret, {"/": PRIVILEGES}) for name, secret in usual), *world.scenario.accounts]
        self.accounts = {account.name: account for account in accounts}
        # Ticket to (user, when it was issued, CSRF token).
        self.tickets: dict[str, tuple[str, float, str]] = {}
        self._challenges: dict[str, str] = {}

    def authenticate(self, headers: Mapping[str, str] | None, method: str) -> Account:
        if headers is None:
            return self.accounts[ROOT]
        headers = {name.lower(): value for name, value in headers.items()}
        # The stand-in commands, which run as root on a node.
        if headers.get("authorization") == f"SimulatorRoot={PASSWORD}":
            return self.accounts[ROOT]
        if headers.get("authorization", "").startswith("PVEAPIToken="):
            name, _, secret = headers["authorization"].removeprefix("PVEAPIToken=").rpartition("=")
            if "!" in name and name in self.accounts and self.accounts[name].secret == secret:
                return self.accounts[name]
            raise Refusal("Authentication failed!", 401)
        ticket = unquote(headers.get("cookie", "").partition("PVEAuthCookie=")[2].partition(";")[0])
        if not ticket:
            raise Refusal("No ticket", 401)
        if not self._owner(ticket):
            raise Refusal("permission denied - invalid PVE ticket", 401)
        if method != "GET" and headers.get("csrfpreventiontoken") != self.tickets[ticket][2]:
            raise Refusal("Permission denied - invalid csrf token", 401)
        return self.accounts[self.tickets[ticket][0]]

    def log_in(self, user: str, password: str, otp: str = "", challenge: str = "") -> dict[str, object]:
        account = self.accounts.get(user) if "!" not in user else None
        if account and challenge:
            valid = self._challenges.get(challenge) == user and password == f"totp:{account.otp}"
        else:
            valid = bool(account and (password == account.secret or self._owner(password) == user))
        if not account or not valid or otp not in ("", account.otp):
            raise Refusal("authentication failure", 401)
        stamp = f"{int(self.world.now):08X}"
        ticket, csrf = f"PVE:{user}:{stamp}::{secrets.token_hex(24)}", f"{stamp}:{secrets.token_hex(16)}"
        reply: dict[str, object] = {"username": user, "ticket": ticket, "CSRFPreventionToken": csrf, "cap": {}}
        if account.otp and password == account.secret and not otp:
            self._challenges[ticket] = user
            return reply | {"NeedTFA": 1}
        self.tickets[ticket] = user, self.world.now, csrf
        return reply | ({"clustername": self.world.scenario.name} if self.world.scenario.name else {})

    def _owner(self, ticket: str) -> str | None:
        user, issued, _ = self.tickets.get(ticket, (None, 0.0, ""))
        return user if self.world.now - issued < self.world.timing.ticket else None
