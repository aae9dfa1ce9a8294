---
- name: Switch HA's maintenance mode
  ansible.builtin.command:
    argv: [ha-manager, crm-command, node-maintenance, "{{ item.verb }}", "{{ item.node }}"]
  delegate_to: "{{ item.host }}"
  connection: ssh
  loop: "{{ drain_commands }}"
  loop_control:
    label: "{{ item.verb }} {{ item.node }}"
  changed_when: true
