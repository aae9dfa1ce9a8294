---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Drain, work on and restore each Proxmox VE node in turn
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
