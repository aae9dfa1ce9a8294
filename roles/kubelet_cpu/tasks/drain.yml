---
# Pods may have come since the preview, not least from the node before this one.
- name: Look again
  ansible.builtin.import_tasks: call.yml
  check_mode: true
  vars:
    _kubelet_cpu_previews: true

- name: Change the node, drained if need be
  block:
    - name: Hold the node and evict its pods
      evenkeel.cluster.node_hold:
        platform: kubernetes
        node: "{{ kubelet_cpu_node or kubelet_cpu_result.node }}"
        owner: kubelet
        reason: The kubelet's CPU policy is changing
        kubeconfig: "{{ kubelet_cpu_kubeconfig or omit }}"
        context: "{{ kubelet_cpu_context or omit }}"
        evict: true
        evict_timeout: "{{ kubelet_cpu_evict_timeout or omit }}"
        evict_unmanaged: "{{ kubelet_cpu_evict_unmanaged or omit }}"
        evict_local_data: "{{ kubelet_cpu_evict_local_data or omit }}"
      delegate_to: localhost
      become: false
      register: kubelet_cpu_hold
      when: kubelet_cpu_result.drain_required

    - name: Change the kubelet
      ansible.builtin.import_tasks: call.yml
      vars:
        _kubelet_cpu_drains: "{{ kubelet_cpu_hold is not skipped }}"
  always:
    - name: Release the node, unless its kubelet is down
      ansible.builtin.import_tasks: release.yml
      when: kubelet_cpu_result.healthy | default(true)
