---
- name: Install the agent with its timer
  ansible.builtin.import_playbook: evenkeel.cluster.install_health_checks
  vars:
    health_checks_interval: 3s
    health_checks_timeout: 20s
    health_checks_textfile: /run/health.prom
    health_checks_baseline_from: guest
    health_checks_checks:
      - {type: process, program: sshd, user: root}
      - {type: systemd, unit: ssh}
      - {type: socket, port: 22}
      - {type: pressure, resource: memory, max: 90%}
      - {type: kernel_log, reject: Kernel panic}
      - {type: file, name: fan, path: /run/fault, state: absent}
