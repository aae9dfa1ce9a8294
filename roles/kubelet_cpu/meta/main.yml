---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Set the kubelet's static CPU policy, one node at a time
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
