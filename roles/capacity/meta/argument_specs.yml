---
argument_specs:
  main:
    short_description: Report the capacity of a Proxmox VE cluster
    description:
      - Reads the cluster and prints whether it survives a failure, how many more guests fit, and which nodes could
        be emptied. It changes nothing.
      - Most variables are options of M(evenkeel.cluster.cluster_info) and M(evenkeel.cluster.capacity_info), which
        describe them in full and hold their defaults.
    author: evenkeel.cluster contributors
    options:
      capacity_cluster:
        description: A snapshot or a saved /cluster/resources reply. With it the role calls no API.
        type: raw
      capacity_require_failover:
        description: Fail unless it is proven that every guest that can fail over would find room.
        type: raw
        default: false
      capacity_questions:
        description: What to answer, of V(failover), V(room) and V(emptiable).
        type: list
        elements: str
      capacity_shapes:
        description: The kinds of guest to count room for, as a list or as YAML text.
        type: raw
        default: []
      capacity_add_nodes:
        description: Nodes to suppose added, as a list or as YAML text.
        type: raw
        default: []
      capacity_remove_nodes:
        description: Nodes to suppose removed.
        type: list
        elements: str
      capacity_keep_failover:
        description: Whether to count room, and choose nodes to empty, with failover kept.
        type: raw
      capacity_history:
        description: Where to read load history, of V(auto), V(always) and V(never).
        type: str
      capacity_restart_containers:
        description: Whether running containers may move, which restarts them.
        type: raw
      capacity_copy_local_disks:
        description: Whether guests with local disks may move.
        type: raw
      capacity_rules:
        description: Where guests may run. Defaults to C(evenkeel_rules).
        type: raw
      capacity_domains:
        description: Failure domains by kind. Defaults to C(evenkeel_domains).
        type: raw
      capacity_exclude_nodes:
        description: Nodes that guests neither leave nor go to.
        type: list
        elements: str
      capacity_memory_ceiling:
        description: The most of a node's memory to use, in percent.
        type: raw
      capacity_memory_reserve:
        description: Memory that no step may use.
        type: raw
      capacity_cpu_ceiling:
        description: The most of a node's CPU to use, in percent.
        type: raw
      capacity_storage_ceiling:
        description: The most of a local storage to use, in percent.
        type: raw
      capacity_vcpu_ratio:
        description: The most vCPUs for each thread.
        type: raw
      capacity_storage_map:
        description: Where copied local disks go.
        type: raw
      capacity_api_host:
        description: Nodes to reach the API on. Defaults to E(PROXMOX_HOST).
        type: raw
      capacity_api_port:
        description: The API port.
        type: raw
      capacity_api_user:
        description: The user, with its realm.
        type: str
      capacity_api_password:
        description: The user's password.
        type: str
        no_log: true
      capacity_api_token_id:
        description: The API token's name.
        type: str
      capacity_api_token_secret:
        description: The API token's secret.
        type: str
        no_log: true
      capacity_api_timeout:
        description: Seconds to wait for each reply.
        type: raw
      capacity_validate_certs:
        description: Whether to verify the host's certificate.
        type: raw
      capacity_ca_path:
        description: The certificate authority to trust.
        type: str
