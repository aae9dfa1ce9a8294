---
- name: Plan or set the kubelet's CPU policy
  evenkeel.cluster.kubelet_cpu:
    reserved: "{{ omit if kubelet_cpu_reserved in [none, ''] else kubelet_cpu_reserved }}"
    shared: "{{ omit if kubelet_cpu_shared in [none, ''] else kubelet_cpu_shared }}"
    exclusive: "{{ omit if kubelet_cpu_exclusive in [none, ''] else kubelet_cpu_exclusive }}"
    near_nic: "{{ omit if kubelet_cpu_near_nic in [none, ''] else kubelet_cpu_near_nic }}"
    cpu_plan: "{{ omit if kubelet_cpu_cpu_plan in [none, ''] else kubelet_cpu_cpu_plan }}"
    state: "{{ omit if kubelet_cpu_state in [none, ''] else kubelet_cpu_state }}"
    strict_reservation: "{{ omit if kubelet_cpu_strict_reservation in [none, ''] else kubelet_cpu_strict_reservation }}"
    full_pcpus_only: "{{ omit if kubelet_cpu_full_pcpus_only in [none, ''] else kubelet_cpu_full_pcpus_only }}"
    policy_options: "{{ omit if kubelet_cpu_policy_options in [none, ''] else kubelet_cpu_policy_options }}"
    topology_policy: "{{ omit if kubelet_cpu_topology_policy in [none, ''] else kubelet_cpu_topology_policy }}"
    topology_scope: "{{ omit if kubelet_cpu_topology_scope in [none, ''] else kubelet_cpu_topology_scope }}"
    memory_policy: "{{ omit if kubelet_cpu_memory_policy in [none, ''] else kubelet_cpu_memory_policy }}"
    protect_shared_pool: "{{ omit if kubelet_cpu_protect_shared_pool in [none, ''] else kubelet_cpu_protect_shared_pool }}"
    path: "{{ omit if kubelet_cpu_path in [none, ''] else kubelet_cpu_path }}"
    service: "{{ omit if kubelet_cpu_service in [none, ''] else kubelet_cpu_service }}"
    version: "{{ omit if kubelet_cpu_version in [none, ''] else kubelet_cpu_version }}"
    pause_image: "{{ omit if kubelet_cpu_pause_image in [none, ''] else kubelet_cpu_pause_image }}"
    timeout: "{{ omit if kubelet_cpu_timeout in [none, ''] else kubelet_cpu_timeout }}"
    drained: "{{ lookup('evenkeel.cluster.setting', 'kubelet_cpu_drained', default=false) or _kubelet_cpu_drains | default(false) }}"
  register: kubelet_cpu_result
  changed_when: kubelet_cpu_result is changed and (ansible_check_mode or not _kubelet_cpu_previews | default(false))
