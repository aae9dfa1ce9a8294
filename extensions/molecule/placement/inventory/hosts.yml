---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      simulator_file: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/simulator.json"
      evenkeel_api: "{{ (lookup('file', simulator_file) | from_json).api }}"
      place_guests: |
        - {name: shop, count: 3, memory: 2GiB, cpus: 2, tags: plb_anti_affinity_shop}
        - {name: shop-cache, memory: 1GiB, cpus: 1, colocate: shop-1}
      capacity_remove_nodes: pve4
