---
argument_specs:
  main:
    short_description: Set the kubelet's static CPU policy, one node at a time
    description: Edits the kubelet's configuration and restarts it. It needs root.
    options:
      kubelet_cpu_reserved:
        description: The system's CPUs, as a count or a list. One core if left out.
        type: raw
      kubelet_cpu_shared:
        description: The CPUs for ordinary work, as a count or a list. One core if left out.
        type: raw
      kubelet_cpu_exclusive:
        description: The CPUs for exclusive use, as a count or a list. The rest if left out.
        type: raw
      kubelet_cpu_near_nic:
        description: A network card whose NUMA node is kept for exclusive work.
        type: str
      kubelet_cpu_cpu_plan:
        description: What the cpu_plan module returned, in place of counts and lists.
        type: raw
      kubelet_cpu_state:
        description: V(present), or V(absent) to take everything back.
        type: str
        default: present
      kubelet_cpu_strict_reservation:
        description: Keep every pod off the reserved CPUs.
        type: raw
        default: true
      kubelet_cpu_full_pcpus_only:
        description: Refuse pods whose exclusive CPUs would not be whole cores.
        type: raw
      kubelet_cpu_policy_options:
        description: More CPU manager policy options to turn on.
        type: list
        elements: str
      kubelet_cpu_topology_policy:
        description: The topology manager's policy.
        type: str
      kubelet_cpu_topology_scope:
        description: The topology manager's scope.
        type: str
      kubelet_cpu_memory_policy:
        description: The memory manager's policy, V(none) or V(static).
        type: str
      kubelet_cpu_protect_shared_pool:
        description: Run the resident pod that keeps the shared pool from running empty.
        type: raw
        default: true
      kubelet_cpu_path:
        description: The file to write, in place of a drop-in of our own.
        type: str
      kubelet_cpu_service:
        description: The kubelet's systemd service, if it has an unusual name.
        type: str
      kubelet_cpu_version:
        description: The kubelet's version, if it should not be asked.
        type: str
      kubelet_cpu_pause_image:
        description: The resident pod's image, if not the runtime's sandbox image.
        type: str
      kubelet_cpu_drained:
        description: The node has been drained by other means.
        type: raw
        default: false
      kubelet_cpu_timeout:
        description: Seconds to wait for the kubelet to be healthy.
        type: raw
        default: 300
      kubelet_cpu_drain:
        description: Drain a node whose pods a restart would harm. If false, the role stops there.
        type: raw
        default: false
      kubelet_cpu_node:
        description: The node's name in Kubernetes, if it is not found.
        type: str
      kubelet_cpu_kubeconfig:
        description: The controller's kubeconfig, for a drain.
        type: str
      kubelet_cpu_context:
        description: The context in it.
        type: str
      kubelet_cpu_evict_timeout:
        description: Seconds to wait for pods to leave.
        type: raw
        default: 300
      kubelet_cpu_evict_unmanaged:
        description: Also evict pods that no controller would replace.
        type: raw
        default: false
      kubelet_cpu_evict_local_data:
        description: Also evict pods that would lose an emptyDir.
        type: raw
        default: false
