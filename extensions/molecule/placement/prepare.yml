---
- name: Start a new simulator
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop any that an earlier run left, and start the demo cluster
      evenkeel.cluster.simulator:
        state: "{{ item }}"
        state_file: "{{ simulator_file }}"
        speed: 100
      loop: [stopped, started]
