---
- name: Make the guest a kubeadm node, with stand-ins for Proxmox
  hosts: all
  gather_facts: false
  tasks:
    - name: Start the kubelet
      ansible.builtin.script: ../../../tests/system/cpu/kubelet-node up
      changed_when: true

    - name: Add a Burstable pod, a VM's configuration and qm
      ansible.builtin.script: stand-ins
      changed_when: true
