---
prerun: false
dependency:
  name: galaxy
  enabled: false
