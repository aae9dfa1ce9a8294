---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Pin a Proxmox node's VMs to cores of their own
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
