---
- name: Rebalance
  ansible.builtin.import_playbook: evenkeel.cluster.rebalance
