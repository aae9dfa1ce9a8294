---
argument_specs:
  main:
    short_description: Drain, work on and restore each Proxmox VE node in turn
    description:
      - 'Takes each node in turn: checks quorum and Ceph, drains it, runs your tasks, waits until all is healthy and restores it.'
      - Most variables are options of M(evenkeel.cluster.maintenance_step), which holds their defaults.
    author: evenkeel.cluster contributors
    options:
      rolling_maintenance_nodes:
        description: The nodes, in order. By default all of them.
        type: list
        elements: str
      rolling_maintenance_tasks:
        description: A file of tasks to run for each node while it is empty, or V(upgrade) to upgrade and reboot it.
        type: str
      rolling_maintenance_run_on:
        description: Whether the tasks run on the V(node) or on the V(controller).
        type: str
      rolling_maintenance_label:
        description: A name for this round. For 14 days, another run with it passes over the nodes that are done.
        type: str
      rolling_maintenance_start_over:
        description: Work on every node, even those that an earlier run has done.
        type: raw
      rolling_maintenance_ceph_warnings:
        description: Ceph health warnings to accept, such as V(MON_DISK_LOW).
        type: list
        elements: str
      rolling_maintenance_health_timeout:
        description: How long to wait until the cluster can spare a node, and until the node is healthy again.
        type: raw
      rolling_maintenance_stable_for:
        description: How long all must stay healthy after a node's tasks, before its guests return.
        type: raw
      rolling_maintenance_reason:
        description: Why the node is held, for whoever looks at it.
        type: str
      rolling_maintenance_stopped_guests:
        description: Which stopped guests and templates move, of V(cheap), V(all) and V(none).
        type: str
      rolling_maintenance_give_way:
        description: What may give way, of V(cache), V(soft_rules), V(cpu_ceiling) and V(other_guests), or V(none).
        type: list
        elements: str
      rolling_maintenance_publish:
        description: In check mode, whether to publish the plan as an AWX artifact. Defaults to C(evenkeel_publish).
        type: raw
      rolling_maintenance_approved_plan:
        description: A plan that an earlier run in check mode made. It takes the place of the nodes and the rules.
        type: raw
      rolling_maintenance_max_plan_age:
        description: Refuse an approved plan that is older than this.
        type: raw
      rolling_maintenance_hosts:
        description: The inventory host of each node, where it is not the host of the node's name.
        type: raw
      rolling_maintenance_stand_ins:
        description: Against the simulator, whether to contact the inventory's hosts and run the tasks all the same.
        type: raw
      rolling_maintenance_restart_containers:
        description: Whether running containers may move, which restarts them.
        type: raw
      rolling_maintenance_copy_local_disks:
        description: Whether guests with local disks may move.
        type: raw
      rolling_maintenance_rules:
        description: Where guests may run. Defaults to C(evenkeel_rules).
        type: raw
      rolling_maintenance_domains:
        description: Failure domains by kind. Defaults to C(evenkeel_domains).
        type: raw
      rolling_maintenance_exclude_nodes:
        description: Nodes that guests neither leave nor go to.
        type: list
        elements: str
      rolling_maintenance_memory_ceiling:
        description: The most of a node's memory to use, in percent.
        type: raw
      rolling_maintenance_memory_reserve:
        description: Memory that no step may use.
        type: raw
      rolling_maintenance_cpu_ceiling:
        description: The most of a node's CPU to use, in percent.
        type: raw
      rolling_maintenance_storage_ceiling:
        description: The most of a local storage to use, in percent.
        type: raw
      rolling_maintenance_vcpu_ratio:
        description: The most vCPUs for each thread.
        type: raw
      rolling_maintenance_storage_map:
        description: Where copied local disks go.
        type: raw
      rolling_maintenance_max_parallel:
        description: The most migrations at once.
        type: raw
      rolling_maintenance_max_per_source:
        description: The most migrations at once off one node.
        type: raw
      rolling_maintenance_max_per_target:
        description: The most migrations at once onto one node.
        type: raw
      rolling_maintenance_bandwidth_limit:
        description: The most that each migration copies in a second.
        type: raw
      rolling_maintenance_move_timeout:
        description: How long one migration may take.
        type: raw
      rolling_maintenance_ha_timeout:
        description: How long HA may take to act on a request.
        type: raw
      rolling_maintenance_stop_starting:
        description: When to start no more migrations.
        type: raw
      rolling_maintenance_deadline:
        description: When to stop waiting.
        type: raw
      rolling_maintenance_max_failures:
        description: Start nothing more after this many failures.
        type: raw
      rolling_maintenance_api_host:
        description: Nodes to reach the API on. Defaults to E(PROXMOX_HOST).
        type: raw
      rolling_maintenance_api_port:
        description: The API port.
        type: raw
      rolling_maintenance_api_user:
        description: The user, with its realm.
        type: str
      rolling_maintenance_api_password:
        description: The user's password.
        type: str
        no_log: true
      rolling_maintenance_api_token_id:
        description: The API token's name.
        type: str
      rolling_maintenance_api_token_secret:
        description: The API token's secret.
        type: str
        no_log: true
      rolling_maintenance_api_timeout:
        description: Seconds to wait for each reply.
        type: raw
      rolling_maintenance_validate_certs:
        description: Whether to verify the host's certificate.
        type: raw
      rolling_maintenance_ca_path:
        description: The certificate authority to trust.
        type: str
