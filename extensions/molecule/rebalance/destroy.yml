---
- name: Stop the simulator
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop it
      evenkeel.cluster.simulator:
        state: stopped
        state_file: "{{ simulator_file }}"
