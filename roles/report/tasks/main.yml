---
- name: Write the report
  vars:
    report_target: "{{ report_host | default('localhost', true) | trim }}"
    report_file: "{{ report_dest | default('evenkeel-report.html', true) }}"
  ansible.builtin.copy:
    content: "{{ report_plan | evenkeel.cluster.plan_report(report_bandwidth | default('1GiB', true)) }}"
    # Left to itself, a relative path would land beside the playbook, which may be inside the collection.
    dest: "{{ (report_file | expanduser | realpath) if report_target == 'localhost' else report_file }}"
    mode: "{{ report_mode | default('0644', true) }}"
  delegate_to: "{{ report_target }}"
  # A play's "connection: local" would otherwise apply to the other host too. The inventory's setting still wins.
  connection: "{{ 'local' if report_target == 'localhost' else 'ssh' }}"
  # The report is the preview, so check mode is when it is wanted most.
  check_mode: false
  diff: false
  register: report_written

- name: Say where the report is
  ansible.builtin.debug:
    msg: "The report is {{ report_written.dest | default(report_written.path) }} on {{ report_host | default('localhost', true) }}."
