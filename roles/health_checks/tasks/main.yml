---
- name: Install the agent
  ansible.builtin.include_tasks: install.yml
  when: _health_checks_state == 'present'

- name: Set up the timer
  ansible.builtin.include_tasks: timer.yml
  when: _health_checks_state == 'present' and _health_checks_trigger == 'timer'

- name: Set up Slurm
  ansible.builtin.include_tasks: slurm.yml
  when: _health_checks_trigger == 'slurm'

# After Slurm has been seen to run the agent, so that a node is never left without either.
- name: Remove the timer
  ansible.builtin.include_tasks: no_timer.yml
  when: _health_checks_state == 'absent' or (_health_checks_trigger != 'timer' and health_checks_agent.has_timer)

- name: Remove the agent
  evenkeel.cluster.health_agent:
    state: absent
    prefix: "{{ _health_checks_prefix }}"
    config_file: "{{ _health_checks_config_file }}"
    state_dir: "{{ health_checks_state_dir }}"
  when: _health_checks_state == 'absent'
