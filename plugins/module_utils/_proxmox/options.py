"""The options that say how to reach Proxmox, as community.proxmox names them. Standard library only."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._errors import EvenkeelError

DEFAULT_PORT = 8006
DEFAULT_TIMEOUT = 30

# Each option's environment variable, and its specification.
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "api_host": ("PROXMOX_HOST", {"type": "list", "elements": "str"}),
    "api_port": ("PROXMOX_PORT", {"type": "int"}),
    "api_user": ("PROXMOX_USER", {"type": "str"}),
    "api_password": ("PROXMOX_PASSWORD", {"type": "str", "no_log": True}),
    "api_otp": ("PROXMOX_OTP", {"type": "str", "no_log": True}),
    "api_token_id": ("PROXMOX_TOKEN_ID", {"type": "str", "no_log": False}),
    "api_token_secret": ("PROXMOX_TOKEN_SECRET", {"type": "str", "no_log": True}),
    "api_timeout": ("PROXMOX_API_TIMEOUT", {"type": "int", "default": DEFAULT_TIMEOUT}),
    "validate_certs": ("PROXMOX_VALIDATE_CERTS", {"type": "bool", "default": True}),
    "ca_path": ("PROXMOX_CA_PATH", {"type": "path"}),
}
ENVIRONMENT = {name: variable for name, (variable, _) in _OPTIONS.items()}
SECRETS = tuple(name for name, (_, spec) in _OPTIONS.items() if spec.get("no_log"))

_HOST_NAME = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+(%\w+)?", re.ASCII)


def argument_spec(env_fallback: Callable[..., str]) -> dict[str, Any]:
    """For an ordinary module. None is required, so that a module can also work without the API."""
    return {name: {**spec, "fallback": (env_fallback, [variable])} for name, (variable, spec) in _OPTIONS.items()}


@dataclass
class Settings:
    # Each as "host:port".
    hosts: list[str]
    user: str
    token_id: str
    token_secret: str = field(repr=False)
    password: str = field(repr=False)
    otp: str = field(repr=False)
    timeout: float
    validate_certs: bool
    ca_path: str


def settings_from(options: Mapping[str, Any]) -> Settings:
    def text(name: str) -> str:
        return str(options.get(name) or "").strip()

    typed = options.get("api_host") or []
    words = (typed if isinstance(typed, str) else " ".join(typed)).replace(",", " ").split()
    hosts = [_address(word, options.get("api_port") or DEFAULT_PORT) for word in words]
    # Proxmox shows a token's ID with its user, and that is what people paste.
    owner, _, token_id = text("api_token_id").rpartition("!")
    settings = Settings(
        hosts=list(dict.fromkeys(hosts)),
        user=owner or text("api_user"),
        token_id=token_id,
        token_secret=text("api_token_secret"),
        password=str(options.get("api_password") or ""),
        otp=text("api_otp"),
        timeout=options.get("api_timeout") or DEFAULT_TIMEOUT,
        validate_certs=options.get("validate_certs") is not False,
        ca_path=text("ca_path"),
    )
    _check(settings)
    return settings


def _named(option: str) -> str:
    return f"{option} (or {ENVIRONMENT[option]})"


def _check(settings: Settings) -> None:
    if not settings.hosts:
        raise EvenkeelError(f"Set {_named('api_host')} to one or more nodes of the cluster.")
    if not re.fullmatch(r"[^\s:/]+@[\w.-]+", settings.user):
        raise EvenkeelError(f"Set {_named('api_user')} to a user with its realm, such as evenkeel@pve.")
    if settings.timeout < 0:
        raise EvenkeelError(f"{_named('api_timeout')} must be a number of seconds above 0.")
    if not (settings.token_id or settings.token_secret or settings.password):
        raise EvenkeelError(
            f"Set {_named('api_token_id')} and {_named('api_token_secret')}, or {_named('api_password')}."
        )
    if "=" in settings.token_id:
        raise EvenkeelError(f"{_named('api_token_id')} takes only the token's name. Its secret is api_token_secret.")
    if settings.token_id or not settings.password:
        # These go into a header, and the HTTP library would quote a bad one whole in its error.
        for option, value in (
            ("api_user", settings.user),
            ("api_token_id", settings.token_id),
            ("api_token_secret", settings.token_secret),
        ):
            if not re.fullmatch(r"[!-~]+", value):
                problem = "holds a space or a character outside ASCII" if value else "is not set"
                raise EvenkeelError(f"Cannot use the API token: {_named(option)} {problem}.")


def _address(typed: str, default_port: int) -> str:
    """Take a name, an address, either with a port, or the web interface's URL."""
    if "@" in typed:
        raise EvenkeelError(f"{_named('api_host')} must not hold a user or a password.")
    bare_ipv6 = typed.count(":") > 1 and "[" not in typed and "/" not in typed
    try:
        url = urlsplit(typed if "://" in typed else f"https://[{typed}]" if bare_ipv6 else f"https://{typed}")
        host, port = url.hostname or "", url.port or default_port
    except ValueError:
        url, host, port = urlsplit(""), "", default_port
    if url.scheme != "https" or not _HOST_NAME.fullmatch(host):
        raise EvenkeelError(f"{_named('api_host')}: {typed!r} is not a host. Write pve1.example or https://pve1:8006.")
    if not 0 < port < 2**16:
        raise EvenkeelError(f"{_named('api_port')}: {port} is not a port.")
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
