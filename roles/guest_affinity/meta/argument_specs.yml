---
argument_specs:
  main:
    short_description: Pin a Proxmox node's VMs to cores of their own
    description: Sets the C(affinity) of VMs, on the node that runs them. It needs root.
    options:
      guest_affinity_reserved:
        description: The system's CPUs, as a count or a list. One core if left out.
        type: raw
      guest_affinity_shared:
        description: The CPUs for ordinary work, as a count or a list. One core if left out.
        type: raw
      guest_affinity_exclusive:
        description: The CPUs for exclusive use, as a count or a list. The rest if left out.
        type: raw
      guest_affinity_near_nic:
        description: A network card whose NUMA node is kept for exclusive work.
        type: str
      guest_affinity_cpu_plan:
        description: What the cpu_plan module returned, in place of counts and lists.
        type: raw
      guest_affinity_state:
        description: V(present), or V(absent) to take everything back.
        type: str
        default: present
      guest_affinity_vmids:
        description: The VMs to pin. All of the node's if left out.
        type: raw
      guest_affinity_repack:
        description: Move sound pins too, when that is the only way to fit every VM.
        type: raw
        default: false
