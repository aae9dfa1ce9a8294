---
- name: Check the simulator's own figures
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Ask the simulator
      evenkeel.cluster.simulator:
        state_file: "{{ simulator_file }}"
        speed: 100
      register: seen

    - name: The cluster is even, and nothing unsafe was done
      vars:
        shares: "{{ seen.nodes.values() | map(attribute='memory_percent') | list }}"
      ansible.builtin.assert:
        that:
          - (shares | max) - (shares | min) <= 5.1
          - seen.migrations | length > 0
          - seen.unsafe == []
