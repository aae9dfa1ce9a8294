---
rebalance_cluster: ""
rebalance_apply: true
