"""Where a simulator's cluster comes from: a scenario, a snapshot, or the demo."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...module_utils._errors import EvenkeelError
from ...module_utils._model.loading import load_cluster
from ...module_utils._sizes import MIB
from ...module_utils._yaml import YamlError, load_document
from .snapshot import describe

DEMO = Path(__file__).with_name("demo.yml")
MAX_BYTES = 4 * MIB
MAX_VALUES = 1_000_000


def description_from(cluster: Any = None, scenario: Any = None, locate: Callable[[str], Path] = Path) -> Any:
    """Each is given inline or as a path. With neither, it is the demo."""
    if cluster is not None:
        return describe(load_cluster(cluster, locate))
    if scenario is None or isinstance(scenario, str):
        return _read(DEMO if scenario is None else locate(scenario.strip()))
    return scenario


def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) <= MAX_BYTES:
            return json.loads(data) if path.suffix.lower() == ".json" else load_document(data, MAX_VALUES)
        problem = f"it is over the limit of {MAX_BYTES // MIB} MiB"
    except OSError as error:
        problem = f"cannot read it: {error.strerror}"
    except YamlError as error:
        problem = f"it {error.in_full()}"
    except ValueError as error:
        problem = "it cannot be parsed: " + " ".join(str(error).split())
    except RecursionError:
        problem = "it is nested hundreds of levels deep"
    raise EvenkeelError(f"scenario {path}: {problem}.")
