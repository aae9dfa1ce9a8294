"""The way in. Only the platform in use is imported."""

from __future__ import annotations

from .keeper import Keeper
from .platform import Deadline, Platform
from .record import HoldError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .proxmox import Api

PLATFORMS = ("proxmox", "slurm", "kubernetes")
METHODS = ("reservation", "drain")
STATE_DIR = "/var/lib/evenkeel"


def connect(
    platform: str,
    *,
    timeout: float = 30,
    check_mode: bool = False,
    method: str = "reservation",
    slurm_conf: str | None = None,
    scontrol: str | None = None,
    state_dir: str = STATE_DIR,
    kubeconfig: str | None = None,
    context: str | None = None,
    api: Api | None = None,
) -> Keeper:
    """`timeout` bounds all that is done through the keeper, in seconds from now. Without `api`, pvesh is used."""
    deadline = Deadline(timeout)
    if method not in METHODS:
        raise HoldError(f"method: {method!r} is not one of {', '.join(METHODS)}.")
    chosen: Platform
    if platform == "slurm":
        from .scontrol import Scontrol
        from .slurm import Slurm

        chosen = Slurm(Scontrol(deadline, scontrol, slurm_conf), method, state_dir)
    elif platform == "kubernetes":
        from .kube_api import KubeApi
        from .kubernetes import Kubernetes

        chosen = Kubernetes(KubeApi(deadline, kubeconfig, context))
    elif platform == "proxmox":
        from .proxmox import Proxmox, Pvesh

        chosen = Proxmox(deadline, api or Pvesh(deadline))
    else:
        raise HoldError(f"platform: {platform!r} is not one of {', '.join(PLATFORMS)}.")
    return Keeper(chosen, check_mode)
