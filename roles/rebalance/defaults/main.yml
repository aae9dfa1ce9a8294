---
rebalance_cluster: ""
rebalance_apply: true
rebalance_approved_plan: ""
rebalance_report: false
