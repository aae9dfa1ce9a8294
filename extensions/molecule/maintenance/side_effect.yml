---
- name: See what check mode did
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Fail unless the simulator was read and never written to
      evenkeel.cluster.simulator:
        state_file: "{{ simulator_file }}"
        scenario: "{{ simulated }}"
        speed: 100
      register: seen
      failed_when: seen.requests == 0 or seen.writes > 0
