---
# An AWX workflow branches only on success and failure. Its approval hangs on this job's failure.
- name: Succeed only if no published plan would change anything
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Look for plans that wait for approval
      vars:
        waiting: "{{ evenkeel_plans | dict2items | selectattr('value.pending') | map(attribute='key') | list }}"
      ansible.builtin.assert:
        that: waiting | length == 0
        success_msg: Every plan is empty.
        fail_msg: "This job fails on purpose, to ask for approval for: {{ waiting | join(', ') }}."
