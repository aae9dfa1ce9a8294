---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Release drained Proxmox VE nodes and bring their guests back
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
