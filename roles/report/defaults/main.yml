---
report_dest: evenkeel-report.html
report_host: localhost
report_bandwidth: 1GiB
report_mode: "0644"
