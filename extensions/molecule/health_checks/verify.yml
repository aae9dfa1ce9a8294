---
- name: Use the agent, then remove it
  hosts: node
  gather_facts: false
  tasks:
    - name: Run it on a healthy node, and then on a sick one
      ansible.builtin.shell:
        cmd: sbin/evenkeel-health && touch fault && sbin/evenkeel-health
        chdir: "{{ home }}"
      register: runs
      changed_when: true
      failed_when: runs.rc != 2 or runs.stdout is not search('(?s)OK. healthy.*CRITICAL. sick')

    - name: Remove it
      ansible.builtin.include_role:
        name: evenkeel.cluster.health_checks
      vars:
        health_checks_state: absent

    - name: Nothing of it is left
      ansible.builtin.find:
        paths: "{{ home }}"
        recurse: true
      register: left
      failed_when: left.files | map(attribute='path') | list != [home ~ '/fault']
