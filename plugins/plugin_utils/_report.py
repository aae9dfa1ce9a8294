"""A plan as one HTML page that loads nothing and runs no script."""

from __future__ import annotations

import re
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ..module_utils._model.plan import Plan
from ..module_utils._sizes import GIB, count_of, format_size
from . import _estimate as estimate
from . import _wording as wording

_TEMPLATE = Path(__file__).with_name("_report.html.j2")


def render_report(plan: Plan, bandwidth: int = GIB) -> str:
    """`bandwidth` is what one migration copies in a second, for the estimate of the time."""
    times = estimate.timetable(plan.moves, bandwidth)
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: wording.printable(value) if isinstance(value, str) else value,
    )
    environment.filters.update(size=format_size, duration=estimate.format_duration, percent=_percent)
    page = environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        plan=plan,
        wording=wording,
        count_of=count_of,
        estimate=estimate,
        resources=wording.resources(plan),
        ceilings={name: getattr(plan.policy, f"{name}_ceiling") for name in ("memory", "cpu", "storage")},
        timed_moves=zip(plan.moves, times),
        seconds=max((end for _, end in times), default=0),
        bandwidth=bandwidth,
    )
    # The page passes through Ansible's variables, where a guest's name must not read as a template.
    return re.sub(r"\{(?=[{%#])", "&#123;", page)


def _percent(share: float) -> str:
    """A CSS length that stays inside its track."""
    return f"{min(100.0, max(0.0, share)):.1f}%"
