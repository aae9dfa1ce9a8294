---
- name: Check the simulator's own figures
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Ask the simulator
      evenkeel.cluster.simulator:
        state_file: "{{ simulator_file }}"
        scenario: "{{ simulated }}"
        speed: 100
      register: seen

    - name: Read the holds
      evenkeel.cluster.node_hold_info:
        platform: proxmox
        owner: maintenance
      environment: "{{ seen.env }}"
      register: held

    - name: Each role has done its job, and nothing unsafe
      ansible.builtin.assert:
        that:
          - held.holds | map(attribute='node') | sort == ['drained', 'sick']
          - seen.nodes.drained.guests == [] and seen.nodes.sick.guests == []
          - 100 in seen.nodes.restored.guests
          - 103 in seen.nodes.patched.guests
          - seen.migrations | selectattr('vmid', 'eq', 103) | length == 2
          - seen.unsafe == []
