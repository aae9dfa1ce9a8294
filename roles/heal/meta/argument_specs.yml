---
argument_specs:
  main:
    short_description: Move guests off the Proxmox VE nodes that health checks hold, and back
    description:
      - Drains the nodes that the health checks hold, and restores those that they have released.
      - Most variables are options of M(evenkeel.cluster.maintenance_step), which holds their defaults.
    author: evenkeel.cluster contributors
    options:
      heal_partial:
        description: Move the guests that can leave even if others cannot.
        type: raw
        default: true
      heal_stopped_guests:
        description: Which stopped guests and templates move, of V(cheap), V(all) and V(none).
        type: str
      heal_give_way:
        description: What may give way, of V(cache), V(soft_rules), V(cpu_ceiling) and V(other_guests), or V(none).
        type: list
        elements: str
      heal_hosts:
        description: The inventory host of each node, where it is not the host of the node's name.
        type: raw
      heal_stand_ins:
        description: Against the simulator, whether to contact the inventory's hosts and run the tasks all the same.
        type: raw
      heal_restart_containers:
        description: Whether running containers may move, which restarts them.
        type: raw
      heal_copy_local_disks:
        description: Whether guests with local disks may move.
        type: raw
      heal_rules:
        description: Where guests may run. Defaults to C(evenkeel_rules).
        type: raw
      heal_domains:
        description: Failure domains by kind. Defaults to C(evenkeel_domains).
        type: raw
      heal_exclude_nodes:
        description: Nodes that guests neither leave nor go to.
        type: list
        elements: str
      heal_memory_ceiling:
        description: The most of a node's memory to use, in percent.
        type: raw
      heal_memory_reserve:
        description: Memory that no step may use.
        type: raw
      heal_cpu_ceiling:
        description: The most of a node's CPU to use, in percent.
        type: raw
      heal_storage_ceiling:
        description: The most of a local storage to use, in percent.
        type: raw
      heal_vcpu_ratio:
        description: The most vCPUs for each thread.
        type: raw
      heal_storage_map:
        description: Where copied local disks go.
        type: raw
      heal_max_parallel:
        description: The most migrations at once.
        type: raw
      heal_max_per_source:
        description: The most migrations at once off one node.
        type: raw
      heal_max_per_target:
        description: The most migrations at once onto one node.
        type: raw
      heal_bandwidth_limit:
        description: The most that each migration copies in a second.
        type: raw
      heal_move_timeout:
        description: How long one migration may take.
        type: raw
      heal_ha_timeout:
        description: How long HA may take to act on a request.
        type: raw
      heal_stop_starting:
        description: When to start no more migrations.
        type: raw
      heal_deadline:
        description: When to stop waiting.
        type: raw
      heal_max_failures:
        description: Start nothing more after this many failures.
        type: raw
      heal_api_host:
        description: Nodes to reach the API on. Defaults to E(PROXMOX_HOST).
        type: raw
      heal_api_port:
        description: The API port.
        type: raw
      heal_api_user:
        description: The user, with its realm.
        type: str
      heal_api_password:
        description: The user's password.
        type: str
        no_log: true
      heal_api_token_id:
        description: The API token's name.
        type: str
      heal_api_token_secret:
        description: The API token's secret.
        type: str
        no_log: true
      heal_api_timeout:
        description: Seconds to wait for each reply.
        type: raw
      heal_validate_certs:
        description: Whether to verify the host's certificate.
        type: raw
      heal_ca_path:
        description: The certificate authority to trust.
        type: str
