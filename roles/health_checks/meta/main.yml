---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Install, schedule or remove the evenkeel-health agent
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
