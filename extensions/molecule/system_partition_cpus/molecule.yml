---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${EVENKEEL_GUEST_INVENTORY}
scenario:
  test_sequence:
    # Molecule skips prepare where it remembers an earlier run, until a destroy.
    - destroy
    - prepare
    - check
    - verify untouched.yml
    - converge
    - idempotence
    - verify
    - side_effect
    - verify untouched.yml
    - cleanup
