---
argument_specs:
  main:
    short_description: Empty and hold nodes of a Proxmox VE cluster
    description:
      - Plans a drain, holds the nodes, moves their guests and checks that they are empty.
      - Most variables are options of M(evenkeel.cluster.maintenance_step), which holds their defaults.
    author: evenkeel.cluster contributors
    options:
      drain_nodes:
        description: The nodes to empty.
        type: list
        elements: str
      drain_reason:
        description: Why the node is held, for whoever looks at it.
        type: str
      drain_partial:
        description: Move the guests that can leave even if others cannot. Otherwise such a drain moves nothing.
        type: raw
      drain_stopped_guests:
        description: Which stopped guests and templates move, of V(cheap), V(all) and V(none).
        type: str
      drain_give_way:
        description: What may give way, of V(cache), V(soft_rules), V(cpu_ceiling) and V(other_guests), or V(none).
        type: list
        elements: str
      drain_cluster:
        description: A snapshot or a saved /cluster/resources reply. With it the role only previews, and calls no API.
        type: raw
      drain_report:
        description: Whether to write the plan as a page, with the role C(evenkeel.cluster.report) and its variables.
        type: raw
        default: false
      drain_publish:
        description: In check mode, whether to publish the plan as an AWX artifact. Defaults to C(evenkeel_publish).
        type: raw
      drain_approved_plan:
        description: A plan that an earlier run in check mode made. It takes the place of the nodes and the rules.
        type: raw
      drain_max_plan_age:
        description: Refuse an approved plan that is older than this.
        type: raw
      drain_hosts:
        description: The inventory host of each node, where it is not the host of the node's name.
        type: raw
      drain_stand_ins:
        description: Against the simulator, whether to contact the inventory's hosts and run the tasks all the same.
        type: raw
      drain_restart_containers:
        description: Whether running containers may move, which restarts them.
        type: raw
      drain_copy_local_disks:
        description: Whether guests with local disks may move.
        type: raw
      drain_rules:
        description: Where guests may run. Defaults to C(evenkeel_rules).
        type: raw
      drain_domains:
        description: Failure domains by kind. Defaults to C(evenkeel_domains).
        type: raw
      drain_exclude_nodes:
        description: Nodes that guests neither leave nor go to.
        type: list
        elements: str
      drain_memory_ceiling:
        description: The most of a node's memory to use, in percent.
        type: raw
      drain_memory_reserve:
        description: Memory that no step may use.
        type: raw
      drain_cpu_ceiling:
        description: The most of a node's CPU to use, in percent.
        type: raw
      drain_storage_ceiling:
        description: The most of a local storage to use, in percent.
        type: raw
      drain_vcpu_ratio:
        description: The most vCPUs for each thread.
        type: raw
      drain_storage_map:
        description: Where copied local disks go.
        type: raw
      drain_max_parallel:
        description: The most migrations at once.
        type: raw
      drain_max_per_source:
        description: The most migrations at once off one node.
        type: raw
      drain_max_per_target:
        description: The most migrations at once onto one node.
        type: raw
      drain_bandwidth_limit:
        description: The most that each migration copies in a second.
        type: raw
      drain_move_timeout:
        description: How long one migration may take.
        type: raw
      drain_ha_timeout:
        description: How long HA may take to act on a request.
        type: raw
      drain_stop_starting:
        description: When to start no more migrations.
        type: raw
      drain_deadline:
        description: When to stop waiting.
        type: raw
      drain_max_failures:
        description: Start nothing more after this many failures.
        type: raw
      drain_api_host:
        description: Nodes to reach the API on. Defaults to E(PROXMOX_HOST).
        type: raw
      drain_api_port:
        description: The API port.
        type: raw
      drain_api_user:
        description: The user, with its realm.
        type: str
      drain_api_password:
        description: The user's password.
        type: str
        no_log: true
      drain_api_token_id:
        description: The API token's name.
        type: str
      drain_api_token_secret:
        description: The API token's secret.
        type: str
        no_log: true
      drain_api_timeout:
        description: Seconds to wait for each reply.
        type: raw
      drain_validate_certs:
        description: Whether to verify the host's certificate.
        type: raw
      drain_ca_path:
        description: The certificate authority to trust.
        type: str
