"""What goes on in a simulated cluster, and what is remembered of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .timeline import Process, Transfer


@dataclass(eq=False)
class Task:
    upid: str
    node: str
    type: str
    id: str
    user: str
    pid: int
    started_at: float
    ended_at: float | None = None
    status: str = ""
    log: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Migration:
    vmid: int
    source: str
    target: str
    # "client" (also where HA carries it out), "other", or HA's own "failback", "maintenance" and "balancer"
    by: str
    params: dict[str, Any] = field(default_factory=dict)
    ha: bool = False
    # Whether HA's manager has taken the request up.
    accepted: bool = False
    running: bool = False
    started_at: float | None = None
    ended_at: float | None = None
    arrived: bool = False
    task: Task | None = field(default=None, repr=False)
    process: Process | None = field(default=None, repr=False)
    # The copy of its memory, once that has begun.
    transfer: Transfer | None = field(default=None, repr=False)
    # Guests that must be apart from this one, and that were about to leave its target.
    awaited: list[int] = field(default_factory=list, repr=False)
