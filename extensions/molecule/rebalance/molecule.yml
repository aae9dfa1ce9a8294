---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
scenario:
  test_sequence:
    - prepare
    - check
    - side_effect
    - converge
    - idempotence
    - verify
    - destroy
