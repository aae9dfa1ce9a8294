---
argument_specs:
  main:
    short_description: Place new guests on a Proxmox VE cluster
    description:
      - Reads the cluster and prints a node for each guest. It changes nothing unless O(place_create) is set.
      - Most variables are options of M(evenkeel.cluster.cluster_info) and M(evenkeel.cluster.placement_plan), which
        describe them in full and hold their defaults.
    author: evenkeel.cluster contributors
    options:
      place_guests:
        description: The guests wanted, as a list or as YAML text.
        type: raw
        required: true
      place_cluster:
        description: A snapshot or a saved /cluster/resources reply. With it the role only previews, and calls no
          API.
        type: raw
      place_create:
        description: Carry out any migrations that make room, then create the guests, stopped. This needs the collection
          community.proxmox.
        type: raw
        default: false
      place_vm_options:
        description: Further options for proxmox_kvm, such as C(ostype).
        type: raw
        default: {}
      place_container_options:
        description: Further options for the module proxmox, which needs at least C(ostemplate).
        type: raw
        default: {}
      place_strategy:
        description: What to even out, of V(memory), V(used_memory), V(cpu), V(nics) and V(all), or else V(pack).
        type: str
      place_make_room:
        description: Whether to plan migrations where the guests do not fit otherwise.
        type: raw
      place_keep_failover:
        description: Warn where the guests would cost the cluster its proven ability to survive a node's failure.
        type: raw
      place_history:
        description: Where to read load history, of V(auto), V(always) and V(never).
        type: str
      place_restart_containers:
        description: Whether running containers may move, which restarts them.
        type: raw
      place_copy_local_disks:
        description: Whether guests with local disks may move.
        type: raw
      place_rules:
        description: Where guests may run. Defaults to C(evenkeel_rules).
        type: raw
      place_domains:
        description: Failure domains by kind. Defaults to C(evenkeel_domains).
        type: raw
      place_exclude_nodes:
        description: Nodes that guests neither leave nor go to.
        type: list
        elements: str
      place_memory_ceiling:
        description: The most of a node's memory to use, in percent.
        type: raw
      place_memory_reserve:
        description: Memory that no step may use.
        type: raw
      place_cpu_ceiling:
        description: The most of a node's CPU to use, in percent.
        type: raw
      place_storage_ceiling:
        description: The most of a local storage to use, in percent.
        type: raw
      place_vcpu_ratio:
        description: The most vCPUs for each thread.
        type: raw
      place_storage_map:
        description: Where copied local disks go.
        type: raw
      place_api_host:
        description: Nodes to reach the API on. Defaults to E(PROXMOX_HOST).
        type: raw
      place_api_port:
        description: The API port.
        type: raw
      place_api_user:
        description: The user, with its realm.
        type: str
      place_api_password:
        description: The user's password.
        type: str
        no_log: true
      place_api_token_id:
        description: The API token's name.
        type: str
      place_api_token_secret:
        description: The API token's secret.
        type: str
        no_log: true
      place_api_timeout:
        description: Seconds to wait for each reply.
        type: raw
      place_validate_certs:
        description: Whether to verify the host's certificate.
        type: raw
      place_ca_path:
        description: The certificate authority to trust.
        type: str
