---
- name: Check that containers have a template
  ansible.builtin.fail:
    msg: To create containers, set ostemplate in place_container_options.
  when:
    - place_planned.new_guests | selectattr('type', '==', 'lxc') | list | length > 0
    - place_container_settings.ostemplate is not defined

# community.proxmox does not see a play's module_defaults for this collection, so it might reach another cluster.
- name: Check that the login for creating reaches the same cluster
  module_defaults:
    evenkeel.cluster.cluster_info: "{{ place_login }}"
  evenkeel.cluster.cluster_info:
    api_host: "{{ place_create_login.api_host or undef('To create guests, set place_api_host, evenkeel_api or PROXMOX_HOST.') }}"
    api_port: "{{ place_login.api_port | default(lookup('env', 'PROXMOX_PORT'), true) or 8006 }}"
    history: never
    temporary: true
  register: place_reached
  failed_when: place_reached is failed or place_reached.summary.identity != place_planned.plan.cluster_identity

- name: Make room
  module_defaults:
    evenkeel.cluster.migrate: "{{ place_login }}"
  evenkeel.cluster.migrate:
    plan: "{{ place_planned.plan }}"
    cluster: "{{ place_snapshot.dest }}"
  register: place_migrated

- name: Create the guests
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    place_guest_options: "{{ item | dict2items | rejectattr('key', 'in', ['name', 'type']) | items2dict }}"
  environment: "{{ place_create_environment }}"
  block:
    - name: Create the VMs
      module_defaults:
        community.proxmox.proxmox_kvm: "{{ place_create_login | combine(place_vm_settings, place_guest_options) }}"
      community.proxmox.proxmox_kvm:
        name: "{{ item.name }}"
      loop: "{{ place_planned.new_guests | selectattr('type', '==', 'qemu') | list }}"
      loop_control:
        label: "{{ item.name }} on {{ item.node }}"

    - name: Create the containers
      module_defaults:
        community.proxmox.proxmox: "{{ place_create_login | combine(place_container_settings, place_guest_options) }}"
      community.proxmox.proxmox:
        hostname: "{{ item.name }}"
      loop: "{{ place_planned.new_guests | selectattr('type', '==', 'lxc') | list }}"
      loop_control:
        label: "{{ item.name }} on {{ item.node }}"
