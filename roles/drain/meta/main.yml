---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Empty and hold nodes of a Proxmox VE cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
