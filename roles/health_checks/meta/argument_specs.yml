---
argument_specs:
  main:
    short_description: Install, schedule or remove the evenkeel-health agent
    description: Runs the agent from a systemd timer, or as Slurm's C(HealthCheckProgram). It needs root.
    options:
      health_checks_state:
        description: Whether the agent is installed. Removing it leaves a hold in place, with a warning.
        type: str
        choices: [present, absent, ""]
        default: present
      health_checks_checks:
        description: The checks, as a list or as the YAML text of one.
        type: raw
      health_checks_baseline_from:
        description:
          - A healthy host of the inventory. Checks are added that each node has its CPUs, memory, mounts, links and
            GPUs.
        type: str
      health_checks_baseline_refresh:
        description:
          - Take the baseline anew. Otherwise the installed one is kept, so that a fault never becomes the norm.
        type: raw
        default: false
      health_checks_nhc_conf:
        description: An nhc.conf on the controller, to convert and add to the checks.
        type: str
      health_checks_nhc_program:
        description: The site's NHC on the nodes, which runs the lines that do not convert. The default is C(nhc).
        type: str
      health_checks_nhc_timeout:
        description: How long that may take. The default is 30s.
        type: raw
      health_checks_nhc_keep_actions:
        description: Leave lines that have an action to NHC, instead of dropping the action.
        type: raw
        default: false
      health_checks_platform:
        description:
          - Where to hold a sick node, V(slurm), V(kubernetes) or V(proxmox). Without one, nothing is ever held.
        type: str
      health_checks_node:
        description: This host's name on the platform. By default it is found from the host name.
        type: str
      health_checks_fail_after:
        description: Failures in a row of one check that make the node sick. The default is 2.
        type: raw
      health_checks_pass_after:
        description: Passing runs in a row that release it. The default is 3.
        type: raw
      health_checks_max_relapses:
        description:
          - At this many relapses within the window, the node stays held for a person. The default is 3, and 0 is
            never.
        type: raw
      health_checks_relapse_window:
        description: How long relapses count. The default is 24h.
        type: raw
      health_checks_max_held:
        description: The storm guard, as a share or a number of nodes that the checks may hold. The default is 25%.
        type: raw
      health_checks_timeout:
        description: The deadline of each check that sets none. The default is 5s.
        type: raw
      health_checks_run_timeout:
        description: The deadline of a whole run, at least 25 s above that of any check. The default is 55s.
        type: raw
      health_checks_method:
        description: How to hold in Slurm, V(reservation) (the default) or V(drain).
        type: str
      health_checks_slurm_conf:
        description: Slurm's configuration, where scontrol does not find it.
        type: str
      health_checks_scontrol:
        description: The scontrol program, where it is not on the standard path.
        type: str
      health_checks_kubeconfig:
        description: The kubeconfig on the node.
        type: str
      health_checks_context:
        description: The context in it.
        type: str
      health_checks_evict:
        description: V(true) also evicts a held Kubernetes node's pods, within their disruption budgets.
        type: raw
      health_checks_environment:
        description: Variables for the programs that the agent runs, as a mapping or as the YAML text of one.
        type: raw
      health_checks_textfile:
        description: A C(.prom) file to write for node_exporter's textfile collector.
        type: str
      health_checks_trigger:
        description: What starts the agent, a systemd timer, Slurm's HealthCheckProgram, or something of your own.
        type: str
        choices: [timer, slurm, none, ""]
        default: timer
      health_checks_interval:
        description: The time between runs.
        type: raw
        default: 60s
      health_checks_edit_slurm_conf:
        description:
          - With the V(slurm) trigger, set HealthCheckProgram and HealthCheckInterval in each host's slurm.conf, and
            reconfigure Slurm.
        type: raw
        default: false
      health_checks_verify:
        description:
          - Before anything is replaced, look the node up on the platform and run the checks once. Turn it off to
            build an image.
        type: raw
        default: true
      health_checks_prefix:
        description: The agent goes into C(sbin) and C(lib) under this folder.
        type: str
        default: /usr/local
      health_checks_config_file:
        description: Where its configuration goes.
        type: str
        default: /etc/evenkeel/health.json
      health_checks_state_dir:
        description: Where it keeps its state. The default is C(/var/lib/evenkeel).
        type: str
      health_checks_unit_dir:
        description: Where the timer's units go.
        type: str
        default: /etc/systemd/system
