---
# Shared with restore, rolling_maintenance and heal. drain_caller names the role whose variables apply.
- name: Survey the cluster
  evenkeel.cluster.maintenance_step:
    role: "{{ drain_caller }}"
    step: survey
  register: drain_surveyed

- name: Ask each host which node it is
  ansible.builtin.shell: pvesh get /cluster/status --output-format json && pvesh get /nodes --output-format json
  delegate_to: "{{ item.host }}"
  # The play's own connection is local. The inventory's setting for the host still wins.
  connection: ssh
  loop: "{{ drain_surveyed.probes }}"
  loop_control:
    label: "{{ item.host }}"
  check_mode: false
  changed_when: false
  failed_when: false
  ignore_unreachable: true
  register: drain_probed

- name: Check that the job can be done
  evenkeel.cluster.maintenance_step:
    role: "{{ drain_caller }}"
    step: prepare
    context: "{{ drain_surveyed.context }}"
    previous:
      results: "{{ drain_probed.results }}"
  register: drain_prepared
