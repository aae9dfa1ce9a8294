---
- name: Read the cluster
  module_defaults:
    evenkeel.cluster.cluster_info: "{{ lookup('evenkeel.cluster.api_options', 'capacity') }}"
  evenkeel.cluster.cluster_info:
    history: "{{ capacity_history | default(omit) }}"
    cpu_ceiling: "{{ capacity_cpu_ceiling | default(omit) }}"
    temporary: true
  register: capacity_snapshot
  when: not capacity_cluster

- name: Work out the capacity
  evenkeel.cluster.capacity_info:
    cluster: "{{ capacity_cluster or capacity_snapshot.dest }}"
    shapes: "{{ capacity_shapes }}"
    add_nodes: "{{ capacity_add_nodes }}"
    questions: "{{ capacity_questions | default(omit) }}"
    remove_nodes: "{{ capacity_remove_nodes | default(omit) }}"
    keep_failover: "{{ capacity_keep_failover | default(omit) }}"
    restart_containers: "{{ capacity_restart_containers | default(omit) }}"
    copy_local_disks: "{{ capacity_copy_local_disks | default(omit) }}"
    rules: "{{ lookup('evenkeel.cluster.setting', 'capacity_rules', 'evenkeel_rules') }}"
    domains: "{{ lookup('evenkeel.cluster.setting', 'capacity_domains', 'evenkeel_domains') }}"
    exclude_nodes: "{{ capacity_exclude_nodes | default(omit) }}"
    memory_ceiling: "{{ capacity_memory_ceiling | default(omit) }}"
    memory_reserve: "{{ capacity_memory_reserve | default(omit) }}"
    cpu_ceiling: "{{ capacity_cpu_ceiling | default(omit) }}"
    storage_ceiling: "{{ capacity_storage_ceiling | default(omit) }}"
    vcpu_ratio: "{{ capacity_vcpu_ratio | default(omit) }}"
    storage_map: "{{ capacity_storage_map | default(omit) }}"
  register: capacity_answers

- name: Require failover
  ansible.builtin.fail:
    msg: It is not proven that the guests of any one failed node would fit on the others.
  when:
    - lookup('evenkeel.cluster.setting', 'capacity_require_failover', default=false)
    - capacity_answers.failover.others | default('') != 'proven'
