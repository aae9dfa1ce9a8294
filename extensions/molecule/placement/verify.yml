---
- name: Check the answers against the simulator
  hosts: localhost
  gather_facts: false
  roles:
    - evenkeel.cluster.place
    - evenkeel.cluster.capacity
  tasks:
    - name: Ask the simulator
      evenkeel.cluster.simulator:
        state_file: "{{ simulator_file }}"
        speed: 100
      register: seen

    - name: The rules hold, every node has a verdict, and nothing was written
      ansible.builtin.assert:
        that:
          - place_planned.placements.values() | unique | list | length == 3
          - place_planned.placements['shop-cache'] == place_planned.placements['shop-1']
          - capacity_answers.failover.nodes | sort == seen.nodes | sort
          - capacity_answers.what_if.room[0].fits < capacity_answers.room[0].fits
          - seen.requests > 0
          - seen.writes == 0
