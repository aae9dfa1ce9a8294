---
- name: Rebalance a simulated Proxmox VE cluster
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Start the simulator with an uneven cluster
      evenkeel.cluster.simulator:
      register: demo_simulator

    - name: Rebalance it
      vars:
        rebalance_restart_containers: true
        evenkeel_api: "{{ demo_simulator.api }}"
      module_defaults:
        group/evenkeel.cluster.proxmox: "{{ demo_simulator.api }}"
      block:
        - name: Preview, as --check --diff would
          check_mode: true
          diff: true
          block:
            - name: Preview
              ansible.builtin.import_role:
                name: evenkeel.cluster.rebalance

        - name: Write the plan as a page
          ansible.builtin.import_role:
            name: evenkeel.cluster.report
          vars:
            report_plan: "{{ rebalance_planned.plan }}"

        - name: Carry the plan out
          evenkeel.cluster.migrate:
            plan: "{{ rebalance_planned.plan }}"

        - name: Run again, to show the result
          ansible.builtin.import_role:
            name: evenkeel.cluster.rebalance
          vars:
            rebalance_apply: false
      always:
        - name: Stop the simulator, and fail if it saw anything unsafe
          evenkeel.cluster.simulator:
            state: stopped
          register: demo_outcome
          failed_when: demo_outcome.unsafe | default([]) | length > 0
