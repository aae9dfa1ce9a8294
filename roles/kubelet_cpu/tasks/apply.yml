---
- name: Change the nodes one at a time, and stop at the first that fails
  when: not ansible_check_mode
  any_errors_fatal: true
  vars:
    _kubelet_cpu_may_drain: "{{ lookup('evenkeel.cluster.setting', 'kubelet_cpu_drain', default=false) }}"
  block:
    - name: Release a hold that an interrupted run left
      ansible.builtin.include_tasks: release.yml
      when: _kubelet_cpu_may_drain and not kubelet_cpu_result.change_due

    # Includes that differ in their loop variable run one after another, whatever the play's serial.
    - name: Change this node
      ansible.builtin.include_tasks: "{{ 'drain.yml' if _kubelet_cpu_may_drain else 'call.yml' }}"
      loop: ["{{ inventory_hostname }}"]
      loop_control:
        loop_var: kubelet_cpu_host
      when: kubelet_cpu_result.change_due
