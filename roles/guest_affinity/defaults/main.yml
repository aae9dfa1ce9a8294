---
guest_affinity_reserved:
guest_affinity_shared:
guest_affinity_exclusive:
guest_affinity_near_nic:
guest_affinity_cpu_plan:
guest_affinity_state: present
guest_affinity_vmids:
guest_affinity_repack: false
