---
- name: Apply the plan that an earlier job published
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Open this cluster's plan
      evenkeel.cluster.plan_artifact:
        artifact: "{{ evenkeel_plans | default({}) }}"
      register: apply_opened

    - name: Carry it out
      ansible.builtin.include_role:
        name: evenkeel.cluster.{{ apply_opened.role }}
      vars:
        rebalance_approved_plan: "{{ apply_opened.plan }}"
        drain_approved_plan: "{{ apply_opened.plan }}"
        rolling_maintenance_approved_plan: "{{ apply_opened.plan }}"
      when: apply_opened.pending
