---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Plan a host's CPUs, and apply the plan to the kubelet, systemd and Proxmox
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
