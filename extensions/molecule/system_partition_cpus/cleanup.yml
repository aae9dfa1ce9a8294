---
- name: Leave the guest clean
  hosts: all
  gather_facts: false
  tasks:
    - name: Remove the kubelet
      ansible.builtin.script: ../../../tests/system/cpu/kubelet-node down
      changed_when: true

    - name: Remove the stand-ins
      ansible.builtin.raw: rm -rf /etc/pve /usr/sbin/qm
      changed_when: true
