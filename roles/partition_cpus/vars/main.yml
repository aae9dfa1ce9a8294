---
_partition_cpus_parts: >-
  {{ (partition_cpus_parts.split(',') if partition_cpus_parts is string else partition_cpus_parts)
     | map('trim') | map('lower') | select | list
     if partition_cpus_parts else ansible_facts.cpu_managers }}
