---
- name: Read the cluster
  module_defaults:
    evenkeel.cluster.cluster_info: "{{ lookup('evenkeel.cluster.api_options', 'place') }}"
  evenkeel.cluster.cluster_info:
    history: "{{ place_history | default(omit) }}"
    cpu_ceiling: "{{ place_cpu_ceiling | default(omit) }}"
    temporary: true
  register: place_snapshot
  when: not place_cluster

- name: Place the guests
  evenkeel.cluster.placement_plan:
    cluster: "{{ place_cluster or place_snapshot.dest }}"
    guests: "{{ place_guests }}"
    strategy: "{{ place_strategy | default(omit) }}"
    make_room: "{{ place_make_room | default(omit) }}"
    keep_failover: "{{ place_keep_failover | default(omit) }}"
    restart_containers: "{{ place_restart_containers | default(omit) }}"
    copy_local_disks: "{{ place_copy_local_disks | default(omit) }}"
    rules: "{{ lookup('evenkeel.cluster.setting', 'place_rules', 'evenkeel_rules') }}"
    domains: "{{ lookup('evenkeel.cluster.setting', 'place_domains', 'evenkeel_domains') }}"
    exclude_nodes: "{{ place_exclude_nodes | default(omit) }}"
    memory_ceiling: "{{ place_memory_ceiling | default(omit) }}"
    memory_reserve: "{{ place_memory_reserve | default(omit) }}"
    cpu_ceiling: "{{ place_cpu_ceiling | default(omit) }}"
    storage_ceiling: "{{ place_storage_ceiling | default(omit) }}"
    vcpu_ratio: "{{ place_vcpu_ratio | default(omit) }}"
    storage_map: "{{ place_storage_map | default(omit) }}"
  register: place_planned

# Included, not imported, so that only this step needs community.proxmox. Without it, it fails before anything moves.
- name: Make room and create the guests
  ansible.builtin.include_tasks: create.yml
  when:
    - lookup('evenkeel.cluster.setting', 'place_create', default=false)
    - not place_cluster
    - place_planned.new_guests | length > 0
