---
- name: Upgrade the packages
  ansible.builtin.apt:
    update_cache: true
    # Proxmox needs a full upgrade. A plain one can leave its packages inconsistent.
    upgrade: dist

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: 1800
