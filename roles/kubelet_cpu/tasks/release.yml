---
- name: Release our hold on the node
  evenkeel.cluster.node_hold:
    platform: kubernetes
    node: "{{ kubelet_cpu_node or kubelet_cpu_result.node | default(kubelet_cpu_hold.node) }}"
    owner: kubelet
    state: released
    kubeconfig: "{{ kubelet_cpu_kubeconfig or omit }}"
    context: "{{ kubelet_cpu_context or omit }}"
  delegate_to: localhost
  become: false
  when: kubelet_cpu_result.node is defined or kubelet_cpu_hold.node is defined
