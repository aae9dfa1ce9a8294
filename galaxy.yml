---
namespace: evenkeel
name: cluster
version: 0.1.0
readme: README.md
authors:
  - The evenkeel.cluster contributors
description: Rebalance, drain and place Proxmox VE guests, partition CPUs, and take sick nodes out of service.
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, monitoring, proxmox, kubernetes, slurm]
# Galaxy requires an address. This one stands in until the project has a public one.
repository: https://example.org/evenkeel/cluster
build_ignore:
  - .*
  - ansible.cfg
  - benchmarks
  - build
  - changelogs/.*
  - changelogs/fragments
  - collections
  - evenkeel-report.html
  - extensions
  - Makefile
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - "*.tar.gz"
