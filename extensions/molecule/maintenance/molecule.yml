---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory/hosts.yml
scenario:
  test_sequence:
    - destroy
    - prepare
    - check
    - side_effect
    - converge
    - idempotence
    - verify
    - destroy
