---
argument_specs:
  main:
    short_description: Release drained Proxmox VE nodes and bring their guests back
    description:
      - Releases the hold of a drain, and brings back the guests where that is still safe.
      - Most variables are options of M(evenkeel.cluster.maintenance_step), which holds their defaults.
    author: evenkeel.cluster contributors
    options:
      restore_nodes:
        description: The nodes to restore, or V(all) for every drained node.
        type: list
        elements: str
      restore_hosts:
        description: The inventory host of each node, where it is not the host of the node's name.
        type: raw
      restore_stand_ins:
        description: Against the simulator, whether to contact the inventory's hosts and run the tasks all the same.
        type: raw
      restore_restart_containers:
        description: Whether running containers may move, which restarts them.
        type: raw
      restore_copy_local_disks:
        description: Whether guests with local disks may move.
        type: raw
      restore_rules:
        description: Where guests may run. Defaults to C(evenkeel_rules).
        type: raw
      restore_domains:
        description: Failure domains by kind. Defaults to C(evenkeel_domains).
        type: raw
      restore_exclude_nodes:
        description: Nodes that guests neither leave nor go to.
        type: list
        elements: str
      restore_memory_ceiling:
        description: The most of a node's memory to use, in percent.
        type: raw
      restore_memory_reserve:
        description: Memory that no step may use.
        type: raw
      restore_cpu_ceiling:
        description: The most of a node's CPU to use, in percent.
        type: raw
      restore_storage_ceiling:
        description: The most of a local storage to use, in percent.
        type: raw
      restore_vcpu_ratio:
        description: The most vCPUs for each thread.
        type: raw
      restore_storage_map:
        description: Where copied local disks go.
        type: raw
      restore_max_parallel:
        description: The most migrations at once.
        type: raw
      restore_max_per_source:
        description: The most migrations at once off one node.
        type: raw
      restore_max_per_target:
        description: The most migrations at once onto one node.
        type: raw
      restore_bandwidth_limit:
        description: The most that each migration copies in a second.
        type: raw
      restore_move_timeout:
        description: How long one migration may take.
        type: raw
      restore_ha_timeout:
        description: How long HA may take to act on a request.
        type: raw
      restore_stop_starting:
        description: When to start no more migrations.
        type: raw
      restore_deadline:
        description: When to stop waiting.
        type: raw
      restore_max_failures:
        description: Start nothing more after this many failures.
        type: raw
      restore_api_host:
        description: Nodes to reach the API on. Defaults to E(PROXMOX_HOST).
        type: raw
      restore_api_port:
        description: The API port.
        type: raw
      restore_api_user:
        description: The user, with its realm.
        type: str
      restore_api_password:
        description: The user's password.
        type: str
        no_log: true
      restore_api_token_id:
        description: The API token's name.
        type: str
      restore_api_token_secret:
        description: The API token's secret.
        type: str
        no_log: true
      restore_api_timeout:
        description: Seconds to wait for each reply.
        type: raw
      restore_validate_certs:
        description: Whether to verify the host's certificate.
        type: raw
      restore_ca_path:
        description: The certificate authority to trust.
        type: str
