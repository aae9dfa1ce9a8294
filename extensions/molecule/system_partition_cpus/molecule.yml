---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${EVENKEEL_GUEST_INVENTORY}
scenario:
  test_sequence:
    - prepare
    - check
    - verify untouched.yml
    - converge
    - idempotence
    - verify
    - side_effect
    - verify untouched.yml
    - cleanup
