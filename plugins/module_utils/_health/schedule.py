"""What starts the agent: systemd's timer, or Slurm."""

from __future__ import annotations

from .._errors import EvenkeelError

SERVICE, TIMER = "evenkeel-health.service", "evenkeel-health.timer"
# Slurm stops its HealthCheckProgram at 60 s, and Python takes a moment to start.
_SLURM_TIMEOUT = 58
# Slurm keeps the interval in 16 bits, and the last two values mean "unset" and "infinite".
_SLURM_INTERVAL = 65533

_SERVICE = """\
# Written by the evenkeel.cluster.health_checks role.
[Unit]
Description=Node health checks

[Service]
Type=oneshot
ExecStart={program} run --quiet
# 1 and 2 are findings about the node, not faults of the agent.
SuccessExitStatus=1 2
TimeoutStartSec={timeout}
# A probe that is stuck in the kernel cannot be stopped, and must not delay the next run.
TimeoutStopSec=1
# The agent logs each change itself. This hides systemd's own lines about every run.
LogLevelMax=notice
# There is no sandbox, because checks must see the mounts, devices and processes that jobs see.
"""
_TIMER = """\
# Written by the evenkeel.cluster.health_checks role.
[Unit]
Description=Node health checks every {interval} s

[Timer]
OnActiveSec={first}
OnUnitInactiveSec={interval}
# Keeps the nodes of a cluster out of step.
RandomizedDelaySec={jitter}
AccuracySec=1

[Install]
WantedBy=timers.target
"""


def timer_units(program: str, interval: int, run_timeout: float) -> dict[str, str]:
    return {
        SERVICE: _SERVICE.format(program=program, timeout=round(run_timeout) + 5),
        TIMER: _TIMER.format(interval=interval, first=min(interval, 10), jitter=interval // 10),
    }


def check_for_slurm(interval: int, run_timeout: float) -> None:
    if run_timeout > _SLURM_TIMEOUT:
        raise EvenkeelError(f"run_timeout: Slurm stops a run at 60 s, so it may be at most {_SLURM_TIMEOUT} s.")
    if interval > _SLURM_INTERVAL:
        raise EvenkeelError(
            f"interval: Slurm cannot read a slurm.conf with one above {_SLURM_INTERVAL} s, or 18 hours."
        )
