---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${EVENKEEL_GUEST_INVENTORY}
scenario:
  test_sequence:
    - check
    - converge
    - idempotence
    - verify
