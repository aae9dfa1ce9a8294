"""The adapter between Ansible and the filters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import EvenkeelError


@contextmanager
def filter_errors() -> Iterator[None]:
    try:
        yield
    except EvenkeelError as error:
        raise AnsibleFilterError(str(error)) from None
