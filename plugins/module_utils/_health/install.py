"""Put the agent on a host: this very code, its bytecode, a launcher and a configuration."""

from __future__ import annotations

import compileall
import hashlib
import json
import os
import pkgutil
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._files import replace_file
from . import cli
from .config import CONFIG_FILE

PACKAGE = "evenkeel_health"
_SOURCE = __name__.rsplit(".", 2)[0]
# Ansible sends a host only the modules that are imported, which this one thereby is.
_ENTRY = PACKAGE + cli.__name__.removeprefix(_SOURCE)
_HOST_PACKAGES = ("_cpu", "_health", "_holds")
# -I and -S keep the environment and site-packages out, which is safer for root and halves the start-up.
_LAUNCHER = """\
#!{python} -IS
# Installed by the evenkeel.cluster.health_checks role.
import gc
import sys

gc.disable()  # A run is short, and collecting would only slow it.
sys.path.append({library!r})
try:
    from {entry} import main
except Exception as error:  # Python's own exit status, 1, would pass for a mere warning.
    print("evenkeel-health: the installation is damaged:", error, file=sys.stderr)
    sys.exit(3)
main({config!r})
"""


class Installation:
    """Each version of the code has its own folder, so replacing the launcher switches over in one step."""

    def __init__(self, prefix: str = "/usr/local", config_file: str = CONFIG_FILE) -> None:
        self.launcher = Path(prefix, "sbin", "evenkeel-health")
        self.config_file = Path(config_file)
        self.libraries = Path(prefix, "lib", "evenkeel-health")
        self._sources = dict(_sources(_SOURCE))
        digest = hashlib.sha256(json.dumps(sorted(self._sources.items())).encode()).hexdigest()
        self._library = self.libraries / digest[:16]

    def outdated(self, document: dict[str, Any], units: dict[Path, str]) -> dict[Path, str]:
        """The files that differ, with what they should hold, in the order in which to write them."""
        files = {self._library / PACKAGE / name: source for name, source in self._sources.items()}
        files[self.config_file] = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        files[self.launcher] = _LAUNCHER.format(
            python=_interpreter(), library=str(self._library), entry=_ENTRY, config=str(self.config_file)
        )
        return {path: text for path, text in {**files, **units}.items() if not self._stands(path, text)}

    def write(self, files: dict[Path, str]) -> None:
        umask = os.umask(0o022)
        try:
            for path, text in files.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                replace_file(str(path), text, self._mode(path), durable=True)
            compileall.compile_dir(self._library, quiet=2)
        finally:
            os.umask(umask)
        for old in set(self.libraries.iterdir()) - {self._library}:
            shutil.rmtree(old)

    def _mode(self, path: Path) -> int:
        # Commands in the configuration may hold passwords.
        return {self.launcher: 0o755, self.config_file: 0o600}.get(path, 0o644)

    def _stands(self, path: Path, text: str) -> bool:
        return path.is_file() and path.stat().st_mode & 0o777 == self._mode(path) and path.read_bytes() == text.encode()


def _interpreter() -> str:
    """python3.11 goes away in the next upgrade of the host, and python3 stays."""
    lasting = Path(sys.executable).with_name("python3")
    return str(lasting) if lasting.exists() and lasting.samefile(sys.executable) else sys.executable


def _sources(package: str) -> Iterator[tuple[str, str]]:
    """Through the import system, because on a host the code is inside Ansible's zip file."""
    spec: Any = find_spec(package)
    folder = package.removeprefix(_SOURCE).replace(".", "/").lstrip("/")
    yield os.path.join(folder, "__init__.py"), ""
    for module in pkgutil.iter_modules(list(spec.submodule_search_locations)):
        name = f"{package}.{module.name}"
        if module.ispkg and package == _SOURCE and module.name not in _HOST_PACKAGES:
            continue
        if module.ispkg:
            yield from _sources(name)
        else:
            found: Any = find_spec(name)
            yield os.path.join(folder, f"{module.name}.py"), found.loader.get_data(found.origin).decode()
