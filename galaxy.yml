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
repository: https://example.org/evenkeel/cluster
build_ignore:
  - .*
  - ansible.cfg
  - benchmarks
  - build
  - collections
  - extensions
  - Makefile
  - pyproject.toml
  - requirements-dev.txt
  - tests/integration
  - tests/support
  - tests/system
  - tests/unit
  - "*.tar.gz"
