---
partition_cpus_reserved:
partition_cpus_shared:
partition_cpus_exclusive:
partition_cpus_near_nic:
partition_cpus_workloads:
partition_cpus_state: present
partition_cpus_parts:
partition_cpus_audit: false
