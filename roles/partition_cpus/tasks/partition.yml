---
- name: Read the topology
  evenkeel.cluster.cpu_topology_facts:

- name: Check the parts
  ansible.builtin.fail:
    msg: partition_cpus_parts takes any of kubelet, systemd and proxmox, not {{ _partition_cpus_parts | join(', ') }}.
  when: _partition_cpus_parts is not subset(['kubelet', 'systemd', 'proxmox'])

- name: Plan the CPUs
  evenkeel.cluster.cpu_plan:
    reserved: "{{ omit if partition_cpus_reserved in [none, ''] else partition_cpus_reserved }}"
    shared: "{{ omit if partition_cpus_shared in [none, ''] else partition_cpus_shared }}"
    exclusive: "{{ omit if partition_cpus_exclusive in [none, ''] else partition_cpus_exclusive }}"
    near_nic: "{{ omit if partition_cpus_near_nic in [none, ''] else partition_cpus_near_nic }}"
    workloads: >-
      {{ (partition_cpus_workloads | from_yaml if partition_cpus_workloads is string else partition_cpus_workloads)
         or omit }}
    strict_reservation: "{{ omit if kubelet_cpu_strict_reservation | default('') in [none, ''] else kubelet_cpu_strict_reservation }}"
    full_pcpus_only: "{{ omit if kubelet_cpu_full_pcpus_only | default('') in [none, ''] else kubelet_cpu_full_pcpus_only }}"
    policy_options: "{{ omit if kubelet_cpu_policy_options | default('') in [none, ''] else kubelet_cpu_policy_options }}"
    topology_policy: "{{ omit if kubelet_cpu_topology_policy | default('') in [none, ''] else kubelet_cpu_topology_policy }}"
    topology_scope: "{{ omit if kubelet_cpu_topology_scope | default('') in [none, ''] else kubelet_cpu_topology_scope }}"
    protect_shared_pool: >-
      {{ omit if kubelet_cpu_protect_shared_pool | default('') in [none, ''] else kubelet_cpu_protect_shared_pool }}
  register: partition_cpus_plan
  when: partition_cpus_state != 'absent'

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ partition_cpus_plan.preview }}"
  when: partition_cpus_plan is not skipped

# Every part is previewed before any is applied, so that a refusal leaves the host as it was.
# The kubelet goes first, since it may stop for a drain.
- name: Preview each part, then apply each
  vars:
    kubelet_cpu_cpu_plan: &plan "{{ partition_cpus_plan.cpu_plan | default(none) }}"
    cpuset_cpu_plan: *plan
    guest_affinity_cpu_plan: *plan
    kubelet_cpu_state: &state "{{ partition_cpus_state }}"
    cpuset_state: *state
    guest_affinity_state: *state
  block:
    - name: Preview the kubelet
      ansible.builtin.include_role:
        name: evenkeel.cluster.kubelet_cpu
        tasks_from: preview
      when: "'kubelet' in _partition_cpus_parts"

    - name: Preview systemd
      ansible.builtin.include_role:
        name: evenkeel.cluster.cpuset
        tasks_from: preview
      when: "'systemd' in _partition_cpus_parts"

    - name: Preview the VMs
      ansible.builtin.include_role:
        name: evenkeel.cluster.guest_affinity
        tasks_from: preview
      when: "'proxmox' in _partition_cpus_parts"

    - name: Apply the kubelet
      ansible.builtin.include_role:
        name: evenkeel.cluster.kubelet_cpu
        tasks_from: apply
      when: "'kubelet' in _partition_cpus_parts"

    - name: Apply systemd
      ansible.builtin.include_role:
        name: evenkeel.cluster.cpuset
        tasks_from: apply
      when: "'systemd' in _partition_cpus_parts"

    - name: Apply the VMs
      ansible.builtin.include_role:
        name: evenkeel.cluster.guest_affinity
        tasks_from: apply
      when: "'proxmox' in _partition_cpus_parts"
