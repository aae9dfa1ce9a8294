---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Move guests off the Proxmox VE nodes that health checks hold, and back
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
