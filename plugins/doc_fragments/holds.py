from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  platform:
    description:
      - Where the holds are kept.
      - V(proxmox) uses the API, or C(pvesh) where the task runs on a node and O(api_host) is not set.
      - V(slurm) runs C(scontrol). Writing needs root or a Slurm administrator.
      - V(kubernetes) calls the API server that O(kubeconfig) names.
    type: str
    required: true
    choices: [proxmox, slurm, kubernetes]
  timeout:
    description: Seconds allowed for all the reads and writes together.
    type: int
    default: 60
  slurm_conf:
    description: The path of C(slurm.conf), where C(scontrol) would not find it.
    type: path
  scontrol:
    description: The path of C(scontrol), where it is not on the path or in C(/usr/local/bin) or C(/opt/slurm/bin).
    type: path
  state_dir:
    description: Where a host keeps its lock and its record of the Slurm drains that it wrote.
    type: path
    default: /var/lib/evenkeel
  kubeconfig:
    description:
      - The path of a kubeconfig, on the host where the task runs.
        Defaults to E(K8S_AUTH_KUBECONFIG), then to E(KUBECONFIG), then to C(~/.kube/config).
      - A file in YAML needs PyYAML or C(kubectl) on that host. One in JSON needs neither.
    type: path
  context:
    description: The kubeconfig's context. Defaults to E(K8S_AUTH_CONTEXT), then to the current one.
    type: str
notes:
  - The libraries proxmoxer and requests are needed only to reach Proxmox through its API.
"""
