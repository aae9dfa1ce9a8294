---
- name: Watch the timer find a fault, then remove the agent
  hosts: guest
  gather_facts: false
  tasks:
    - name: Break the node once it has been found healthy
      ansible.builtin.shell: |
        set -e
        for try in $(seq 60); do grep -qs 'verdict="healthy"} 1' /run/health.prom && break; sleep 1; done
        evenkeel-health status
        touch /run/fault
        for try in $(seq 60); do grep -qs 'verdict="sick"} 1' /run/health.prom && break; sleep 1; done
        sleep 1
        rm /run/fault
        journalctl --quiet --output=cat --unit=evenkeel-health.service
        systemctl show --property=Result evenkeel-health.service
      register: story
      changed_when: true

    - name: The baseline passed, and the journal has one line for each change
      ansible.builtin.assert:
        that:
          - story.stdout is search('pass +cpus +sockets 2, cores 4, threads 8')
          - story.stdout is search('pass +link ')
          - story.stdout_lines | select('match', 'fan fails') | length == 1
          - story.stdout_lines | select('match', 'The node is sick. fan') | length == 1
          - story.stdout_lines | select('match', 'Starting|Finished') | length == 0
          - story.stdout_lines[-1] == 'Result=success'

    - name: Remove the agent
      ansible.builtin.include_role:
        name: evenkeel.cluster.health_checks
      vars:
        health_checks_state: absent

    - name: Nothing of it is left
      ansible.builtin.shell: |
        find /etc /usr/local /var/lib /run -xdev -name '*evenkeel-health*' -o -name 'health*.json' -o -name health.prom
        systemctl list-units --all --quiet 'evenkeel-health*'
      register: left
      changed_when: false
      failed_when: left.stdout | length > 0
