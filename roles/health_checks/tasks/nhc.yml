---
- name: Read the host's name
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", platform]
  when: ansible_facts.nodename is not defined

- name: Convert the file
  ansible.builtin.set_fact:
    health_checks_converted: >-
      {{ lookup('ansible.builtin.file', health_checks_nhc_conf) | evenkeel.cluster.from_nhc(
           hostname=ansible_facts.nodename,
           program=health_checks_nhc_program,
           timeout=health_checks_nhc_timeout,
           keep_actions=health_checks_nhc_keep_actions) }}

- name: Say what did not convert
  ansible.builtin.debug:
    msg: "{{ health_checks_converted.report }}"
