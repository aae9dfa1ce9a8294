---
- name: Plan or set the VMs' pins
  evenkeel.cluster.guest_affinity:
    reserved: "{{ omit if guest_affinity_reserved in [none, ''] else guest_affinity_reserved }}"
    shared: "{{ omit if guest_affinity_shared in [none, ''] else guest_affinity_shared }}"
    exclusive: "{{ omit if guest_affinity_exclusive in [none, ''] else guest_affinity_exclusive }}"
    near_nic: "{{ omit if guest_affinity_near_nic in [none, ''] else guest_affinity_near_nic }}"
    cpu_plan: "{{ omit if guest_affinity_cpu_plan in [none, ''] else guest_affinity_cpu_plan }}"
    state: "{{ omit if guest_affinity_state in [none, ''] else guest_affinity_state }}"
    vmids: "{{ omit if guest_affinity_vmids in [none, ''] else guest_affinity_vmids }}"
    repack: "{{ omit if guest_affinity_repack in [none, ''] else guest_affinity_repack }}"
  register: guest_affinity_result
  changed_when: guest_affinity_result is changed and (ansible_check_mode or not _guest_affinity_previews | default(false))
