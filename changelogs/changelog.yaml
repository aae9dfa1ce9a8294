---
ancestor: null
releases:
  0.1.0:
    changes:
      major_changes:
        - CPUs - the playbook ``partition_cpus`` plans a host's CPUs and applies the plan to the kubelet, systemd and
          Proxmox VMs.
        - Health - the playbook ``install_health_checks`` installs an agent that holds sick nodes out of service in
          Slurm, Kubernetes or Proxmox VE. The module ``node_hold`` does so on request.
        - Maintenance - the playbooks ``drain``, ``restore``, ``rolling_maintenance`` and ``heal`` empty and refill
          Proxmox VE nodes.
        - Moving over - the filters ``from_proxlb`` and ``from_nhc`` convert the files of ProxLB and LBNL NHC.
        - Placement - the playbook ``place`` chooses nodes for new guests, and ``capacity`` tells what would fit and
          which failures the cluster would survive.
        - Rebalancing - the playbook ``rebalance`` evens out a Proxmox VE cluster, with a preview in check mode.
          ``apply`` carries out a plan that was approved in AWX.
        - Simulator - the playbook ``demo`` and the module ``simulator`` run these jobs with no cluster.
      release_summary: The first release. Its Proxmox code is tested on a simulator and on recorded replies, not on a
        real cluster.
    release_date: '2027-01-02'
