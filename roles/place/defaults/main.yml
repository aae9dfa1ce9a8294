---
place_cluster: ""
place_create: false
place_vm_options: {}
place_container_options: {}
