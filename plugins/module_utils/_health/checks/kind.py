"""How a kind of check is declared. Its function returns what it saw, or raises Failed or Warned."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..values import Reader


class Failed(Exception):
    pass


class Warned(Exception):
    """Worth a look, but no reason to hold the node."""


class Kind:
    def __init__(
        self,
        observe: Callable[..., str],
        readers: dict[str, Reader],
        required: tuple[str, ...],
        one_of: tuple[str, ...],
        named_by: tuple[str, ...],
        timeout: float | None,
    ) -> None:
        self.observe = observe
        self.readers = readers
        self.required = required
        # At least one of these is needed, or the check could not fail.
        self.one_of = one_of
        # The first of these that is set goes into the check's default name.
        self.named_by = named_by
        self.timeout = timeout


def kind(
    *,
    required: tuple[str, ...] = (),
    one_of: tuple[str, ...] = (),
    named_by: tuple[str, ...] = (),
    timeout: float | None = None,
    **readers: Reader,
) -> Callable[[Callable[..., str]], Kind]:
    return lambda observe: Kind(observe, readers, required, one_of, named_by or required, timeout)


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def expect_between(
    found: float, low: float | None, high: float | None, what: str, show: Callable[[float], str]
) -> None:
    if low is not None and found < low:
        raise Failed(f"{what} is {show(found)}, below {show(low)}")
    if high is not None and found > high:
        raise Failed(f"{what} is {show(found)}, above {show(high)}")
