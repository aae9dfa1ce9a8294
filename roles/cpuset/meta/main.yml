---
galaxy_info:
  author: evenkeel.cluster contributors
  description: Confine systemd's slices and units, and interrupts, to CPUs
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
