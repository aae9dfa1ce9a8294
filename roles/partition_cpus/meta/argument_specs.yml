---
argument_specs:
  main:
    short_description: Plan a host's CPUs, and apply the plan to the kubelet, systemd and Proxmox
    description: Makes one plan for a host, and hands it to the roles kubelet_cpu, cpuset and guest_affinity.
    options:
      partition_cpus_reserved:
        description: The system's CPUs, as a count or a list. One core if left out.
        type: raw
      partition_cpus_shared:
        description: The CPUs for ordinary work, as a count or a list. One core if left out.
        type: raw
      partition_cpus_exclusive:
        description: The CPUs for exclusive use, as a count or a list. The rest if left out.
        type: raw
      partition_cpus_near_nic:
        description: A network card whose NUMA node is kept for exclusive work.
        type: str
      partition_cpus_workloads:
        description: Pods to try against the plan.
        type: raw
      partition_cpus_state:
        description: V(present), or V(absent) to take everything back.
        type: str
        default: present
      partition_cpus_parts:
        description: Any of kubelet, systemd and proxmox. If left out, those that the host has.
        type: raw
      partition_cpus_audit:
        description: Change nothing, and fail if processes or interrupts are on the wrong CPUs.
        type: raw
        default: false
