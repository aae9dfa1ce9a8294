---
drain_report: false
