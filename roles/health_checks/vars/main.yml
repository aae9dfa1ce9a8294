---
# A survey's blank field means the default.
_health_checks_state: "{{ health_checks_state or 'present' }}"
_health_checks_trigger: "{{ health_checks_trigger or 'timer' }}"
_health_checks_prefix: "{{ health_checks_prefix or '/usr/local' }}"
_health_checks_config_file: "{{ health_checks_config_file or '/etc/evenkeel/health.json' }}"
_health_checks_unit_dir: "{{ health_checks_unit_dir or '/etc/systemd/system' }}"
_health_checks_verify: "{{ lookup('evenkeel.cluster.setting', 'health_checks_verify', default=true) }}"
_health_checks_environment: >-
  {{ (health_checks_environment | from_yaml if health_checks_environment is string else health_checks_environment) or {} }}
