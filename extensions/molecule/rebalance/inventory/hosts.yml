---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      simulator_file: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/simulator.json"
      evenkeel_api: "{{ (lookup('file', simulator_file) | from_json).api }}"
      rebalance_restart_containers: "true"
