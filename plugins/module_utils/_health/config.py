"""The agent's configuration. It is read whole before anything else happens, and any fault in it stops the run."""

from __future__ import annotations

import json

from .._errors import EvenkeelError
from .._holds.connect import METHODS, PLATFORMS, STATE_DIR
from . import values
from .checks.catalog import DEFAULT_TIMEOUT, read_checks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
CONFIG_FILE = "/etc/evenkeel/health.json"
RUN_DIR = "/run/evenkeel-health"
MAX_BYTES = 4 * 2**20
# Slurm kills its HealthCheckProgram at 60 s.
RUN_TIMEOUT = 55.0
# The part of a run that is kept for the platform, and the least that checks get to start in.
PLATFORM_SECONDS = 20.0
START_SECONDS = 5.0


def _max_held(value: object) -> str:
    from .._holds.storm import parse_limit

    parse_limit(value)
    return str(value)


HOLD_OPTIONS = {
    "max_held": _max_held,
    "method": values.choice(*METHODS),
    "slurm_conf": values.path,
    "scontrol": values.word,
    "kubeconfig": values.path,
    "context": values.word,
    "evict": values.boolean,
}
SETTINGS = {
    "platform": values.choice("none", *PLATFORMS),
    "node": values.word,
    "hold": lambda given: values.read_options(given, HOLD_OPTIONS, "hold"),
    "fail_after": values.whole(1),
    "pass_after": values.whole(1),
    "max_relapses": values.whole(),
    "relapse_window": values.duration,
    "timeout": values.duration,
    "run_timeout": values.duration,
    "environment": values.environment,
    "state_dir": values.path,
    "textfile": values.path,
}


class Config:
    def __init__(self, document: object) -> None:
        readers = {**SETTINGS, "version": values.whole(), "checks": _listed, "baseline": _baseline}
        require_version(document, "the configuration")
        given = values.read_options(document, readers, "the configuration")
        self.platform: str | None = None if given.get("platform") == "none" else given.get("platform")
        self.node: str | None = given.get("node")
        self.connection: dict[str, Any] = given.get("hold", {})
        self.max_held: str = self.connection.pop("max_held", "25%")
        self.evict: bool = self.connection.pop("evict", False)
        self.fail_after: int = given.get("fail_after", 2)
        self.pass_after: int = given.get("pass_after", 3)
        self.max_relapses: int = given.get("max_relapses", 3)
        self.relapse_window: float = given.get("relapse_window", 86400)
        self.run_timeout: float = given.get("run_timeout", RUN_TIMEOUT)
        self.environment: dict[str, str] = given.get("environment", {})
        self.state_dir: str = given.get("state_dir", STATE_DIR)
        self.run_dir = run_dir_for(self.state_dir)
        self.textfile: str | None = given.get("textfile")
        # The baseline comes last, so that a fault in the user's third check is reported as one in check 3.
        checks = given.get("checks", []) + given.get("baseline", {}).get("checks", [])
        self.checks = read_checks(checks, given.get("timeout", DEFAULT_TIMEOUT))
        self._require_sense()

    def _require_sense(self) -> None:
        longest = max(self.checks, key=lambda check: check.timeout)
        needed = longest.timeout + START_SECONDS + PLATFORM_SECONDS
        if needed > self.run_timeout:
            raise EvenkeelError(
                f"{longest.name}: a timeout of {longest.timeout:g} s needs a run_timeout of at least {needed:g} s, "
                f"and it is {self.run_timeout:g} s."
            )
        if self.evict and self.platform != "kubernetes":
            raise EvenkeelError("evict is only for the kubernetes platform.")
        if self.textfile and not self.textfile.endswith(".prom"):
            raise EvenkeelError(f"textfile: {self.textfile} must be a file whose name ends in .prom.")


def run_dir_for(state_dir: str) -> str:
    return RUN_DIR if state_dir.rstrip("/") == STATE_DIR else f"{state_dir}/run"


def _listed(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError("expected a list of checks")
    return value


def _baseline(value: object) -> dict[str, Any]:
    return values.read_options(value, {"from": values.word, "checks": _listed}, "baseline", ("checks",))


def require_version(document: object, what: str) -> None:
    version = document.get("version") if isinstance(document, dict) else None
    if version is None:
        raise EvenkeelError(f'{what} is not a JSON object with a "version".')
    if str(version) != str(VERSION):
        raise EvenkeelError(f"{what} has format version {values.shown(version)}, and this release reads {VERSION}.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{values.shown(key)} is set twice")
        mapping[key] = value
    return mapping


def read_json(path: str) -> Any:
    """A missing file is left to the caller, as FileNotFoundError."""
    with open(path, "rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise EvenkeelError(f"{path} is larger than {MAX_BYTES >> 20} MiB.")
    if not data.strip():
        raise EvenkeelError(f"{path} is empty.")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (RecursionError, ValueError) as error:
        raise EvenkeelError(f"{path} is not valid JSON: {error}.") from None


def load_config(path: str) -> Config:
    document = read_json(path)
    try:
        return Config(document)
    except EvenkeelError as error:
        raise EvenkeelError(f"{path}: {error}") from None
