---
- name: Read the host's name
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", platform]
  when: ansible_facts.nodename is not defined

- name: Convert the file
  vars:
    # A lookup searches beside the playbook, which is inside this collection, and not the working folder.
    health_checks_here: "{{ health_checks_nhc_conf | trim | expanduser | realpath }}"
    health_checks_source: "{{ health_checks_here if health_checks_here is file else health_checks_nhc_conf }}"
  ansible.builtin.set_fact:
    health_checks_converted: >-
      {{ lookup('ansible.builtin.file', health_checks_source) | evenkeel.cluster.from_nhc(
           hostname=ansible_facts.nodename,
           program=health_checks_nhc_program,
           timeout=health_checks_nhc_timeout,
           keep_actions=lookup('evenkeel.cluster.setting', 'health_checks_nhc_keep_actions', default=false)) }}

- name: Say what did not convert
  ansible.builtin.debug:
    msg: "{{ health_checks_converted.report }}"
