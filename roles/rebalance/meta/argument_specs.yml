---
argument_specs:
  main:
    short_description: Even out a Proxmox VE cluster
    description:
      - Reads the cluster, prints a plan and carries it out. In check mode it checks each move and starts none.
      - Most variables are options of M(evenkeel.cluster.cluster_info), M(evenkeel.cluster.rebalance_plan) and
        M(evenkeel.cluster.migrate), which describe them in full and hold their defaults.
    author: evenkeel.cluster contributors
    options:
      rebalance_cluster:
        description: A snapshot or a saved /cluster/resources reply. With it the role only previews, and calls no API.
        type: raw
      rebalance_apply:
        description: Whether to carry the plan out.
        type: raw
        default: true
      rebalance_report:
        description: Whether to write the plan as a page, with the role C(evenkeel.cluster.report) and its variables.
        type: raw
        default: false
      rebalance_publish:
        description: Whether to publish a plan that is not carried out as an AWX artifact. Defaults to C(evenkeel_publish).
        type: raw
      rebalance_approved_plan:
        description: A plan from an earlier run, to carry out instead of making one.
        type: raw
      rebalance_max_plan_age:
        description: Refuse an approved plan that is older than this.
        type: raw
      rebalance_history:
        description: Where to read load history, of V(auto), V(always) and V(never).
        type: str
      rebalance_balance:
        description: What to even out, of V(memory), V(cpu) and V(storage).
        type: list
        elements: str
      rebalance_basis:
        description: Count by V(used) or by V(configured) size.
        type: str
      rebalance_trigger_spread:
        description: Balance starts above this spread.
        type: raw
      rebalance_target_spread:
        description: The spread to get down to.
        type: raw
      rebalance_load_floor:
        description: Balance starts only once some node is this full, in percent.
        type: raw
      rebalance_pressure_ceiling:
        description: Relieve nodes whose pressure stays above this percentage.
        type: raw
      rebalance_node_groups:
        description: Nodes to balance separately, by group name.
        type: raw
      rebalance_restart_containers:
        description: Whether running containers may move, which restarts them.
        type: raw
      rebalance_copy_local_disks:
        description: Whether guests with local disks may move.
        type: raw
      rebalance_repair_only:
        description: Repair broken rules, and move nothing for load.
        type: raw
      rebalance_keep_failover:
        description: Never give up the proven ability to survive a node's failure.
        type: raw
      rebalance_cooldown:
        description: Minutes in which a moved guest does not move again for load.
        type: raw
      rebalance_max_moves:
        description: The most migrations in the plan.
        type: raw
      rebalance_max_bytes:
        description: The most memory and disk to copy.
        type: raw
      rebalance_proxlb_config:
        description: A proxlb.yaml to take settings from.
        type: str
      rebalance_rules:
        description: Where guests may run. Defaults to C(evenkeel_rules).
        type: raw
      rebalance_domains:
        description: Failure domains by kind. Defaults to C(evenkeel_domains).
        type: raw
      rebalance_exclude_nodes:
        description: Nodes that guests neither leave nor go to.
        type: list
        elements: str
      rebalance_memory_ceiling:
        description: The most of a node's memory to use, in percent.
        type: raw
      rebalance_memory_reserve:
        description: Memory that no step may use.
        type: raw
      rebalance_cpu_ceiling:
        description: The most of a node's CPU to use, in percent.
        type: raw
      rebalance_storage_ceiling:
        description: The most of a local storage to use, in percent.
        type: raw
      rebalance_vcpu_ratio:
        description: The most vCPUs for each thread.
        type: raw
      rebalance_storage_map:
        description: Where copied local disks go.
        type: raw
      rebalance_max_parallel:
        description: The most migrations at once.
        type: raw
      rebalance_max_per_source:
        description: The most migrations at once off one node.
        type: raw
      rebalance_max_per_target:
        description: The most migrations at once onto one node.
        type: raw
      rebalance_bandwidth_limit:
        description: The most that each migration copies in a second.
        type: raw
      rebalance_move_timeout:
        description: How long one migration may take.
        type: raw
      rebalance_ha_timeout:
        description: How long HA may take to act on a request.
        type: raw
      rebalance_stop_starting:
        description: When to start no more migrations.
        type: raw
      rebalance_deadline:
        description: When to stop waiting.
        type: raw
      rebalance_when_busy:
        description: Whether to V(stop) or V(wait) where other migrations are under way.
        type: str
      rebalance_max_failures:
        description: Start nothing more after this many failures.
        type: raw
      rebalance_api_host:
        description: Nodes to reach the API on. Defaults to E(PROXMOX_HOST).
        type: raw
      rebalance_api_port:
        description: The API port.
        type: raw
      rebalance_api_user:
        description: The user, with its realm.
        type: str
      rebalance_api_password:
        description: The user's password.
        type: str
        no_log: true
      rebalance_api_token_id:
        description: The API token's name.
        type: str
      rebalance_api_token_secret:
        description: The API token's secret.
        type: str
        no_log: true
      rebalance_api_timeout:
        description: Seconds to wait for each reply.
        type: raw
      rebalance_validate_certs:
        description: Whether to verify the host's certificate.
        type: raw
      rebalance_ca_path:
        description: The certificate authority to trust.
        type: str
