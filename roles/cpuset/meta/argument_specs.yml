---
argument_specs:
  main:
    short_description: Confine systemd's slices and units, and interrupts, to CPUs
    description: Sets C(AllowedCPUs) on slices and units, and the affinity of interrupts. It needs root.
    options:
      cpuset_reserved:
        description: The system's CPUs, as a count or a list. One core if left out.
        type: raw
      cpuset_shared:
        description: The CPUs for ordinary work, as a count or a list. One core if left out.
        type: raw
      cpuset_exclusive:
        description: The CPUs for exclusive use, as a count or a list. The rest if left out.
        type: raw
      cpuset_near_nic:
        description: A network card whose NUMA node is kept for exclusive work.
        type: str
      cpuset_cpu_plan:
        description: What the cpu_plan module returned, in place of counts and lists.
        type: raw
      cpuset_state:
        description: V(present), or V(absent) to take everything back.
        type: str
        default: present
      cpuset_system:
        description: The place for system.slice and init.scope.
        type: raw
        default: reserved
      cpuset_user:
        description: The place for user.slice.
        type: raw
        default: reserved
      cpuset_units:
        description: Places by unit name, pattern, or the keys ceph, corosync, slurm and docker.
        type: raw
      cpuset_interrupts:
        description: The place for device interrupts, or V(unmanaged).
        type: raw
        default: reserved
      cpuset_kernel_arguments:
        description: Any of nohz_full, rcu_nocbs, irqaffinity, managed_irq and isolcpus.
        type: list
        elements: str
