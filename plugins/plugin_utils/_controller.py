"""The adapter between Ansible and the modules that run on the controller.

Running in the controller's own process saves packing and starting a module for each task, and always finds the
controller's libraries. A module's documentation is its argument specification, so the two cannot differ.
"""

from __future__ import annotations

import os
import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import SafeLoader
from ansible.plugins.action import ActionBase

from ..module_utils._errors import EvenkeelError
from ..module_utils._yaml import YamlError, load_document

LIBRARIES = ("highspy", "jmespath", "numpy", "proxmoxer", "requests")
_PLUGINS = __name__.rsplit(".", 2)[0]
_SPEC_KEYS = ("type", "elements", "default", "required", "aliases")
_MOST_SURVEY_VALUES = 1_000_000
# Options of type raw that may hold mappings.
_TEXT_OR_MAPPINGS = {"add_nodes", "memory_reserve"}


def documented_options(module: str) -> dict[str, Any]:
    """A module's options, with those of its documentation fragments."""
    documentation = yaml.load(import_module(f"{_PLUGINS}.modules.{module}").DOCUMENTATION, SafeLoader)
    options = {}
    for fragment in documentation.get("extends_documentation_fragment", []):
        name, _, part = fragment.removeprefix("evenkeel.cluster.").partition(".")
        text = getattr(
            import_module(f"{_PLUGINS}.doc_fragments.{name}").ModuleDocFragment, part.upper() or "DOCUMENTATION"
        )
        options.update(yaml.load(text, SafeLoader)["options"])
    return {**options, **documentation["options"]}


def _argument_spec(options: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {key: option[key] for key in _SPEC_KEYS if key in option}
        | ({"choices": list(option["choices"])} if "choices" in option else {})
        | ({"options": _argument_spec(option["suboptions"])} if "suboptions" in option else {})
        for name, option in options.items()
    }


def _masked(message: str, secrets: list[str]) -> str:
    # The longest goes first, in case it holds another.
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "********")
    return message


def _from_survey(name: str, value: object) -> object:
    """A survey has no lists or mappings, so they come as YAML or JSON text."""
    if not isinstance(value, str):
        return value
    try:
        return load_document(value, _MOST_SURVEY_VALUES)
    except YamlError as error:
        raise EvenkeelError(f"{name}: the text {error.in_full()}.") from None


class ControllerAction(ActionBase):
    """Subclasses name their module and define `execute`, importing the libraries that they need inside it."""

    module: ClassVar[str]
    # Keyword arguments for ArgumentSpecValidator, such as mutually_exclusive.
    option_rules: ClassVar[dict[str, Any]] = {}
    # Environment variables that stand in for options left out.
    environment_options: ClassVar[dict[str, str]] = {}
    secret_options: ClassVar[tuple[str, ...]] = ()
    # Libraries that only some inputs call for, and whose absence should not first show halfway through a job.
    late_libraries: ClassVar[tuple[str, ...]] = ()

    _requires_connection = False

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given: dict[str, Any] = {}
        try:
            for library in self.late_libraries:
                if find_spec(library) is None:
                    raise ModuleNotFoundError(name=library)
            given = self.given_options()
            return {"changed": False, **self.execute(self._validated(given))}
        except EvenkeelError as error:
            secrets = [str(given[name]) for name in self.secret_options if name in given]
            return {"failed": True, **error.details, "msg": _masked(str(error), secrets)}
        except ModuleNotFoundError as error:
            if error.name not in LIBRARIES:
                raise
            command = shlex.join([sys.executable, "-m", "pip", "install", *LIBRARIES])
            return {"failed": True, "msg": f"The controller lacks the Python library {error.name}. Run: {command}"}

    def locate(self, path: str) -> Path:
        """Where a file to read is: as typed, or else beside the playbook."""
        typed = Path(path).expanduser()
        beside = Path(self._loader.get_basedir(), typed)
        return beside if not typed.exists() and beside.exists() else typed

    def environment(self) -> dict[str, Any]:
        """The controller's variables, and those of the task's `environment` keyword."""
        keyword: dict[str, Any] = {}
        self._compute_environment_string(keyword)
        return {**os.environ, **keyword}

    def given_options(self) -> dict[str, Any]:
        """The options that the user set, before defaults and validation."""
        environment = self.environment()
        fallbacks = {name: environment.get(variable) for name, variable in self.environment_options.items()}
        # An AWX survey or credential gives "" for a field left empty.
        return {
            name: value
            for source in (fallbacks, self._task.args)
            for name, value in source.items()
            if value is not None and value != ""
        }

    def _validated(self, given: dict[str, Any]) -> dict[str, Any]:
        spec = _argument_spec(documented_options(self.module))
        structured = {name for name, option in spec.items() if "dict" in (option.get("type"), option.get("elements"))}
        structured |= _TEXT_OR_MAPPINGS
        given = {name: _from_survey(name, value) if name in structured else value for name, value in given.items()}
        result = ArgumentSpecValidator(spec, **self.option_rules).validate(given)
        if result.error_messages:
            unknown = ", ".join(sorted(result.unsupported_parameters))
            problem = f"unknown option {unknown}" if unknown else result.error_messages[0]
            raise EvenkeelError(f"{self.module}: {problem}")
        return result.validated_parameters
