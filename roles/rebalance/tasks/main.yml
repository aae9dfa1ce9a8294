---
- name: Rebalance the cluster
  module_defaults:
    evenkeel.cluster.cluster_info: &api "{{ lookup('evenkeel.cluster.api_options', 'rebalance') }}"
    evenkeel.cluster.migrate: *api
  block:
    - name: Wait for migrations that are under way
      evenkeel.cluster.migrate:
        settle: true
      when: rebalance_when_busy | default('stop') == 'wait' and not rebalance_cluster and not ansible_check_mode

    - name: Read the cluster
      evenkeel.cluster.cluster_info:
        # ProxLB's file may ask for CPU to be balanced, which takes every guest's history.
        history: "{{ rebalance_history | default('always' if rebalance_proxlb_config | default('') else omit, true) }}"
        balance: "{{ rebalance_balance | default(omit) }}"
        cpu_ceiling: "{{ rebalance_cpu_ceiling | default(omit) }}"
        temporary: true
      register: rebalance_snapshot
      when: not rebalance_cluster and not rebalance_approved_plan

    - name: Plan the rebalance
      evenkeel.cluster.rebalance_plan:
        cluster: "{{ rebalance_cluster or rebalance_snapshot.dest }}"
        balance: "{{ rebalance_balance | default(omit) }}"
        basis: "{{ rebalance_basis | default(omit) }}"
        trigger_spread: "{{ rebalance_trigger_spread | default(omit) }}"
        target_spread: "{{ rebalance_target_spread | default(omit) }}"
        load_floor: "{{ rebalance_load_floor | default(omit) }}"
        pressure_ceiling: "{{ rebalance_pressure_ceiling | default(omit) }}"
        node_groups: "{{ rebalance_node_groups | default(omit) }}"
        restart_containers: "{{ rebalance_restart_containers | default(omit) }}"
        copy_local_disks: "{{ rebalance_copy_local_disks | default(omit) }}"
        repair_only: "{{ rebalance_repair_only | default(omit) }}"
        keep_failover: "{{ rebalance_keep_failover | default(omit) }}"
        cooldown: "{{ rebalance_cooldown | default(omit) }}"
        max_moves: "{{ rebalance_max_moves | default(omit) }}"
        max_bytes: "{{ rebalance_max_bytes | default(omit) }}"
        proxlb_config: "{{ rebalance_proxlb_config | default(omit) }}"
        rules: "{{ lookup('evenkeel.cluster.setting', 'rebalance_rules', 'evenkeel_rules') }}"
        domains: "{{ lookup('evenkeel.cluster.setting', 'rebalance_domains', 'evenkeel_domains') }}"
        exclude_nodes: "{{ rebalance_exclude_nodes | default(omit) }}"
        memory_ceiling: "{{ rebalance_memory_ceiling | default(omit) }}"
        memory_reserve: "{{ rebalance_memory_reserve | default(omit) }}"
        cpu_ceiling: "{{ rebalance_cpu_ceiling | default(omit) }}"
        storage_ceiling: "{{ rebalance_storage_ceiling | default(omit) }}"
        vcpu_ratio: "{{ rebalance_vcpu_ratio | default(omit) }}"
        storage_map: "{{ rebalance_storage_map | default(omit) }}"
      register: rebalance_planned
      when: not rebalance_approved_plan

    - name: Write the plan as a page
      ansible.builtin.include_role:
        name: evenkeel.cluster.report
      vars:
        report_plan: "{{ rebalance_approved_plan or rebalance_planned.plan }}"
      when: lookup('evenkeel.cluster.setting', 'rebalance_report', default=false)

    - name: Migrate the guests
      evenkeel.cluster.migrate:
        plan: "{{ rebalance_approved_plan or rebalance_planned.plan }}"
        cluster: "{{ rebalance_snapshot.dest | default(omit) }}"
        max_plan_age: "{{ rebalance_max_plan_age | default(omit) }}"
        max_parallel: "{{ rebalance_max_parallel | default(omit) }}"
        max_per_source: "{{ rebalance_max_per_source | default(omit) }}"
        max_per_target: "{{ rebalance_max_per_target | default(omit) }}"
        bandwidth_limit: "{{ rebalance_bandwidth_limit | default(omit) }}"
        move_timeout: "{{ rebalance_move_timeout | default(omit) }}"
        ha_timeout: "{{ rebalance_ha_timeout | default(omit) }}"
        stop_starting: "{{ rebalance_stop_starting | default(omit) }}"
        deadline: "{{ rebalance_deadline | default(omit) }}"
        when_busy: "{{ rebalance_when_busy | default(omit) }}"
        max_failures: "{{ rebalance_max_failures | default(omit) }}"
      register: rebalance_migrated
      when: lookup('evenkeel.cluster.setting', 'rebalance_apply', default=true) and not rebalance_cluster

    - name: Publish the plan for a later job
      evenkeel.cluster.plan_artifact:
        plan: "{{ rebalance_approved_plan or rebalance_planned.plan }}"
      when:
        - ansible_check_mode or not lookup('evenkeel.cluster.setting', 'rebalance_apply', default=true)
        - lookup('evenkeel.cluster.setting', 'rebalance_publish', 'evenkeel_publish', default=false)
