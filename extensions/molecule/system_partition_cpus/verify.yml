---
- name: Verify the partition
  hosts: all
  gather_facts: false
  tasks:
    - name: Wait for the pod to be off the reserved CPUs
      ansible.builtin.script: observe
      register: seen
      changed_when: false
      until: (seen.stdout | from_yaml).web | default('') == '2-7'
      retries: 60
      delay: 2

    - name: Check the rest
      ansible.builtin.assert:
        that: seen.stdout | from_yaml == expected
        fail_msg: "{{ seen.stdout_lines }}"
      vars:
        expected: {system: 0-1, init: 0-1, interrupts: "03", policy: static, vm: 4-5, files: 7, web: 2-7}

- name: Audit it
  ansible.builtin.import_playbook: evenkeel.cluster.partition_cpus
  vars:
    partition_cpus_audit: "true"
