---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/hosts.ini
scenario:
  test_sequence:
    # Molecule skips prepare where it remembers an earlier run, until a destroy.
    - destroy
    - prepare
    - check
    - converge
    - idempotence
    - verify
