---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Place new guests on a Proxmox VE cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
