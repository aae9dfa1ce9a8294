---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Write a plan as an HTML page, here or on another host
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
