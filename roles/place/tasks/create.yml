---
- name: Check that containers have a template
  ansible.builtin.fail:
    msg: To create containers, set ostemplate in place_container_options.
  when: place_planned.new_guests | selectattr('type', '==', 'lxc') | list | length > 0 and 'ostemplate' not in place_container_options

- name: Make room
  evenkeel.cluster.migrate:
    api_host: "{{ place_api_host | default(omit) }}"
    api_port: "{{ place_api_port | default(omit) }}"
    api_user: "{{ place_api_user | default(omit) }}"
    api_password: "{{ place_api_password | default(omit) }}"
    api_token_id: "{{ place_api_token_id | default(omit) }}"
    api_token_secret: "{{ place_api_token_secret | default(omit) }}"
    api_timeout: "{{ place_api_timeout | default(omit) }}"
    validate_certs: "{{ place_validate_certs | default(omit) }}"
    ca_path: "{{ place_ca_path | default(omit) }}"
    plan: "{{ place_planned.plan }}"
    cluster: "{{ place_snapshot.dest }}"
  register: place_migrated

- name: Create the VMs
  community.proxmox.proxmox_kvm:
    <<: &common
      # It takes one host, where this collection takes several.
      api_host: "{{ ([place_login_host] | flatten | first).split(',')[0] | trim }}"
      api_port: "{{ place_api_port | default(evenkeel_api.api_port) | default(omit, true) }}"
      api_user: "{{ place_api_user | default(evenkeel_api.api_user) | default(omit, true) }}"
      api_password: "{{ place_api_password | default(evenkeel_api.api_password) | default(omit, true) }}"
      api_token_id: "{{ place_api_token_id | default(evenkeel_api.api_token_id) | default(omit, true) }}"
      api_token_secret: "{{ place_api_token_secret | default(evenkeel_api.api_token_secret) | default(omit, true) }}"
      validate_certs: "{{ place_login_verifies | bool }}"
      node: "{{ item.node }}"
      memory: "{{ item.memory }}"
      cores: "{{ item.cores }}"
      vmid: "{{ item.vmid | default(omit) }}"
      tags: "{{ item.tags | default(omit) }}"
      pool: "{{ item.pool | default(omit) }}"
    name: "{{ item.name }}"
    scsi: "{{ item.scsi | default(omit) }}"
    net: "{{ item.net | default(omit) }}"
  module_defaults:
    community.proxmox.proxmox_kvm: "{{ place_vm_options }}"
  loop: "{{ place_planned.new_guests | selectattr('type', '==', 'qemu') | list }}"
  loop_control: &labels
    label: "{{ item.name }} on {{ item.node }}"
  vars: &login
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    place_login_host: "{{ place_api_host | default(evenkeel_api.api_host, true) | default(lookup('env', 'PROXMOX_HOST'), true) }}"
    # Some of its releases verify no certificate by default, and know no ca_path.
    place_login_verifies: >-
      {{ [place_validate_certs | default(''), evenkeel_api.validate_certs | default(''), lookup('env', 'PROXMOX_VALIDATE_CERTS'), true]
         | reject('in', ['', none]) | first }}
    place_login_ca: "{{ place_ca_path | default(evenkeel_api.ca_path, true) | default(lookup('env', 'PROXMOX_CA_PATH'), true) }}"
  environment: &trust "{{ {'REQUESTS_CA_BUNDLE': place_login_ca | expanduser | realpath} if place_login_ca else {} }}"

- name: Create the containers
  community.proxmox.proxmox:
    <<: *common
    hostname: "{{ item.name }}"
    disk: "{{ item.disk | default(omit) }}"
    mounts: "{{ item.mounts | default(omit) }}"
    netif: "{{ item.netif | default(omit) }}"
  module_defaults:
    community.proxmox.proxmox: "{{ place_container_options }}"
  loop: "{{ place_planned.new_guests | selectattr('type', '==', 'lxc') | list }}"
  loop_control: *labels
  vars: *login
  environment: *trust
