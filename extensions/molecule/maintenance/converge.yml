---
- name: Restore
  ansible.builtin.import_playbook: evenkeel.cluster.restore

- name: Drain
  ansible.builtin.import_playbook: evenkeel.cluster.drain

- name: Heal
  ansible.builtin.import_playbook: evenkeel.cluster.heal

- name: Patch
  ansible.builtin.import_playbook: evenkeel.cluster.rolling_maintenance
