---
capacity_cluster: ""
capacity_require_failover: false
capacity_shapes: []
capacity_add_nodes: []
