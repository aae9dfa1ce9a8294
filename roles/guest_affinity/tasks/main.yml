---
- name: Preview
  ansible.builtin.import_tasks: preview.yml

- name: Apply
  ansible.builtin.import_tasks: apply.yml
