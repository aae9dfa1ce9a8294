---
- name: Take a baseline
  ansible.builtin.include_tasks: baseline.yml
  when: health_checks_baseline_from | default('', true) | length > 0

- name: Convert nhc.conf
  ansible.builtin.include_tasks: nhc.yml
  when: health_checks_nhc_conf | default('', true) | length > 0

- name: Validate and install the agent
  evenkeel.cluster.health_agent:
    checks: >-
      {{ [health_checks_checks | from_yaml if health_checks_checks is string else health_checks_checks] | flatten(1)
         + (health_checks_converted.checks if health_checks_nhc_conf else []) }}
    baseline: "{{ health_checks_reference.baseline | default([]) if health_checks_baseline_from else [] }}"
    environment: "{{ _health_checks_environment }}"
    baseline_from: "{{ health_checks_baseline_from }}"
    platform: "{{ health_checks_platform }}"
    node: "{{ health_checks_node }}"
    fail_after: "{{ health_checks_fail_after }}"
    pass_after: "{{ health_checks_pass_after }}"
    max_relapses: "{{ health_checks_max_relapses }}"
    relapse_window: "{{ health_checks_relapse_window }}"
    max_held: "{{ health_checks_max_held }}"
    timeout: "{{ health_checks_timeout }}"
    run_timeout: "{{ health_checks_run_timeout }}"
    method: "{{ health_checks_method }}"
    slurm_conf: "{{ health_checks_slurm_conf }}"
    scontrol: "{{ health_checks_scontrol }}"
    kubeconfig: "{{ health_checks_kubeconfig }}"
    context: "{{ health_checks_context }}"
    evict: "{{ health_checks_evict }}"
    textfile: "{{ health_checks_textfile }}"
    trigger: "{{ _health_checks_trigger }}"
    interval: "{{ health_checks_interval }}"
    verify: "{{ _health_checks_verify }}"
    prefix: "{{ _health_checks_prefix }}"
    config_file: "{{ _health_checks_config_file }}"
    state_dir: "{{ health_checks_state_dir }}"
    unit_dir: "{{ _health_checks_unit_dir }}"
  register: health_checks_agent
