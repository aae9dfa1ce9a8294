---
cpuset_reserved:
cpuset_shared:
cpuset_exclusive:
cpuset_near_nic:
cpuset_cpu_plan:
cpuset_state: present
cpuset_system: reserved
cpuset_user: reserved
cpuset_units:
cpuset_interrupts: reserved
cpuset_kernel_arguments:
