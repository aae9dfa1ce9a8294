---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
scenario:
  test_sequence:
    - cleanup
    - prepare
    - check
    - side_effect
    - converge
    - idempotence
    - verify
    - cleanup
