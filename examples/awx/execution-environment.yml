---
# The collection itself comes with the project. Build with:
#   ansible-builder build -f examples/awx/execution-environment.yml -t evenkeel-ee
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.18,<2.19
  ansible_runner:
    package_pip: ansible-runner
  python: ../../requirements.txt
  system:
    - git-core [platform:rpm]
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]
