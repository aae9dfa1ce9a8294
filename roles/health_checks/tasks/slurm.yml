---
- name: Make the agent Slurm's HealthCheckProgram
  vars:
    health_checks_program: "{{ (_health_checks_prefix ~ '/sbin/evenkeel-health') | normpath }}"
    health_checks_slurm_file: "{{ health_checks_slurm_conf or '/etc/slurm/slurm.conf' }}"
  environment: >-
    {{ _health_checks_environment | combine({'SLURM_CONF': health_checks_slurm_conf} if health_checks_slurm_conf else {}) }}
  block:
    - name: Name the agent in slurm.conf
      ansible.builtin.lineinfile:
        path: "{{ health_checks_slurm_file }}"
        regexp: '(?i)^\s*{{ item.key }}\s*='
        line: "{{ item.key }}={{ item.value }}"
        backup: true
      loop:
        - {key: HealthCheckProgram, value: "{{ health_checks_program }}"}
        - {key: HealthCheckInterval, value: "{{ health_checks_agent.interval | default(0) }}"}
      register: health_checks_named
      when:
        - lookup('evenkeel.cluster.setting', 'health_checks_edit_slurm_conf', default=false)
        - _health_checks_state == 'present'

    - name: Take the agent out of slurm.conf
      ansible.builtin.lineinfile:
        path: "{{ health_checks_slurm_file }}"
        regexp: '(?i)^\s*HealthCheckProgram\s*=\s*{{ health_checks_program | regex_escape }}\s*(#.*)?$'
        state: absent
        backup: true
      register: health_checks_unnamed
      when:
        - lookup('evenkeel.cluster.setting', 'health_checks_edit_slurm_conf', default=false)
        - _health_checks_state == 'absent'

    - name: Reconfigure Slurm
      ansible.builtin.command:
        argv: ["{{ health_checks_scontrol or 'scontrol' }}", reconfigure]
      changed_when: true
      # Once for the cluster, by the first host whose file changed.
      when: >-
        inventory_hostname == (ansible_play_batch | map('extract', hostvars)
          | selectattr('health_checks_named' if _health_checks_state == 'present' else 'health_checks_unnamed', 'changed')
          | map(attribute='inventory_hostname') | first | default(''))

    - name: Make sure that Slurm runs the agent
      when:
        - _health_checks_state == 'present'
        - _health_checks_verify
        - not ansible_check_mode
      block:
        - name: Read Slurm's running configuration
          ansible.builtin.command:
            argv: ["{{ health_checks_scontrol or 'scontrol' }}", show, config]
          register: health_checks_slurm
          changed_when: false

        - name: Compare it
          ansible.builtin.assert:
            quiet: true
            that:
              - health_checks_slurm.stdout is search('(?m)^HealthCheckProgram += ' ~ health_checks_program | regex_escape ~ '$')
              - health_checks_slurm.stdout is search('(?m)^HealthCheckInterval += [1-9]')
            fail_msg: >-
              The agent is installed, but Slurm does not run it. Put HealthCheckProgram={{ health_checks_program }} and
              HealthCheckInterval={{ health_checks_agent.interval }} in slurm.conf on the controller and the nodes, and run
              scontrol reconfigure. health_checks_edit_slurm_conf=true does that on the hosts of this play.

        # A held node empties, and must then be checked to be released.
        - name: Make sure that it does so on idle nodes
          vars:
            health_checks_states: >-
              {{ (health_checks_slurm.stdout | regex_findall('(?m)^HealthCheckNodeState += (\S+)') or ['ANY'])[0].split(',') }}
            health_checks_idle: "{{ ['ANY', 'IDLE'] + ['NONDRAINED_IDLE'] * (health_checks_method | lower | trim != 'drain') }}"
          ansible.builtin.assert:
            quiet: true
            that:
              - health_checks_states | intersect(health_checks_idle) | length > 0
              - health_checks_states | select('search', '_ONLY$') | list | length == 0
            fail_msg: >-
              The agent is installed, but with HealthCheckNodeState={{ health_checks_states | join(',') }} Slurm would not
              keep running it on an idle node, which it could then never release. Use ANY or add IDLE, or use the timer.
