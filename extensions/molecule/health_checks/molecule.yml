---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/hosts.ini
scenario:
  test_sequence:
    - cleanup
    - check
    - converge
    - idempotence
    - verify
