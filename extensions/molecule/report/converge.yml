---
- name: Deliver a report
  hosts: localhost
  gather_facts: false
  roles:
    - role: evenkeel.cluster.report
      report_plan: "{{ playbook_dir }}/plan.json"
      report_host: web
      report_dest: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/{{ 'check' if ansible_check_mode else 'real' }}.html"
