---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      simulator_file: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/simulator.json"
      evenkeel_api: "{{ (lookup('file', simulator_file) | from_json).api }}"
      # Each role has a node of its own, so that they can share one run.
      restore_nodes: restored
      drain_nodes: drained
      rolling_maintenance_nodes: patched
      rolling_maintenance_tasks: upgrade
      rolling_maintenance_label: molecule
      rolling_maintenance_stable_for: "0"
      simulated:
        ceph: true
        nodes:
          - name: restored
            description: '`evenkeel-hold: {"version":1,"owner":"maintenance","guests":{"patched":"100"},"data":{"by":"drain"}}`'
          - name: sick
            description: '`evenkeel-hold: {"version":1,"owner":"health","reason":"disk errors"}`'
          - name: drained
          - name: patched
          - name: spare
        guests:
          - {vmid: 100, node: patched}
          - {vmid: 101, node: sick}
          - {vmid: 102, node: drained, type: lxc}
          - {vmid: 103, node: patched}
