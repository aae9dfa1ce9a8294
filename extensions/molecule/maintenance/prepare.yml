---
- name: Start a new simulator
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop any that an earlier run left, and start ours
      evenkeel.cluster.simulator:
        state: "{{ item }}"
        state_file: "{{ simulator_file }}"
        scenario: "{{ simulated }}"
        speed: 100
      loop: [stopped, started]
