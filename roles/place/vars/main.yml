---
place_login: "{{ lookup('evenkeel.cluster.api_options', 'place') }}"
place_login_hosts: "{{ place_login.api_host | default(lookup('env', 'PROXMOX_HOST'), true) }}"
place_login_ca: "{{ place_login.ca_path | default(lookup('env', 'PROXMOX_CA_PATH'), true) }}"
# community.proxmox takes a single host. Some of its releases know no ca_path, and verify nothing by default.
place_create_login: >-
  {{ place_login | dict2items
     | selectattr('key', 'in', ['api_port', 'api_user', 'api_password', 'api_token_id', 'api_token_secret'])
     | selectattr('value') | items2dict
     | combine({
         'api_host': ([place_login_hosts] | flatten | first).split(',')[0] | trim,
         'validate_certs': place_login.validate_certs | default(lookup('env', 'PROXMOX_VALIDATE_CERTS') or true)
       }) }}
# From a survey they come as text.
place_vm_settings: "{{ (place_vm_options | from_yaml if place_vm_options is string else place_vm_options) or {} }}"
place_container_settings: >-
  {{ (place_container_options | from_yaml if place_container_options is string else place_container_options) or {} }}
place_create_environment: "{{ {'REQUESTS_CA_BUNDLE': place_login_ca | expanduser | realpath} if place_login_ca else {} }}"
