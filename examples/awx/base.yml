---
# Import this first. Set the image and the project's URL before you do, and fill in the credentials afterwards.
credential_types:
  - name: Proxmox VE API
    description: Sets the PROXMOX_* variables, which community.proxmox reads too.
    kind: cloud
    natural_key: &proxmox_type {type: credential_type, name: Proxmox VE API, kind: cloud}
    inputs:
      fields:
        - {id: host, type: string, label: Nodes, help_text: "Several, parted by commas, so that one can reboot."}
        - {id: user, type: string, label: User, help_text: "With its realm, such as evenkeel@pve."}
        - {id: token_id, type: string, label: Token name}
        - {id: token_secret, type: string, label: Token secret, secret: true}
        - {id: ca_certificate, type: string, label: Certificate authority, multiline: true, help_text: /etc/pve/pve-root-ca.pem}
      required: [host, user, token_id, token_secret]
    injectors:
      file:
        template: "{{ ca_certificate | default('') }}"
      env:
        PROXMOX_HOST: "{{ host }}"
        PROXMOX_USER: "{{ user }}"
        PROXMOX_TOKEN_ID: "{{ token_id }}"
        PROXMOX_TOKEN_SECRET: "{{ token_secret }}"
        PROXMOX_CA_PATH: "{% if ca_certificate | default('') %}{{ tower.filename }}{% endif %}"

credentials:
  - name: Proxmox VE API
    organization: &organization {type: organization, name: Default}
    credential_type: *proxmox_type
    natural_key: &api {type: credential, name: Proxmox VE API, organization: *organization, credential_type: *proxmox_type}
  - name: Proxmox VE nodes
    organization: *organization
    credential_type: &machine_type {type: credential_type, name: Machine, kind: ssh}
    inputs: {username: root}
    natural_key: &ssh {type: credential, name: Proxmox VE nodes, organization: *organization, credential_type: *machine_type}

execution_environments:
  - name: evenkeel
    image: registry.example.org/evenkeel-ee:latest
    natural_key: &environment {type: execution_environment, name: evenkeel}

projects:
  - name: evenkeel
    organization: *organization
    scm_type: git
    scm_url: https://git.example.org/evenkeel/cluster.git
    natural_key: &project {type: project, name: evenkeel, organization: *organization}

inventory:
  - name: Proxmox VE
    description: Add the nodes as hosts, for HA maintenance and for upgrades. Rules go in its variables.
    organization: *organization
    natural_key: &inventory {type: inventory, name: Proxmox VE, organization: *organization}

job_templates:
  - name: Plan a rebalance
    playbook: playbooks/rebalance.yml
    job_type: check
    extra_vars: '{"evenkeel_publish": true}'
    project: *project
    inventory: *inventory
    execution_environment: *environment
    natural_key: {type: job_template, name: Plan a rebalance, organization: *organization}
    related:
      credentials: [*api, *ssh]
  - name: Plan a drain
    playbook: playbooks/drain.yml
    job_type: check
    extra_vars: '{"evenkeel_publish": true}'
    project: *project
    inventory: *inventory
    execution_environment: *environment
    natural_key: {type: job_template, name: Plan a drain, organization: *organization}
    related:
      credentials: [*api, *ssh]
  - name: Plan rolling maintenance
    playbook: playbooks/rolling_maintenance.yml
    job_type: check
    extra_vars: '{"evenkeel_publish": true}'
    project: *project
    inventory: *inventory
    execution_environment: *environment
    natural_key: {type: job_template, name: Plan rolling maintenance, organization: *organization}
    related:
      credentials: [*api, *ssh]
  - name: Apply the plan
    playbook: playbooks/apply.yml
    job_type: run
    project: *project
    inventory: *inventory
    execution_environment: *environment
    natural_key: {type: job_template, name: Apply the plan, organization: *organization}
    related:
      credentials: [*api, *ssh]
  - name: Nothing to approve
    description: Fails on purpose where a plan would change something, which leads to the approval.
    playbook: playbooks/nothing_to_approve.yml
    job_type: run
    project: *project
    inventory: *inventory
    execution_environment: *environment
    natural_key: {type: job_template, name: Nothing to approve, organization: *organization}
  - name: Heal
    playbook: playbooks/heal.yml
    job_type: run
    project: *project
    inventory: *inventory
    execution_environment: *environment
    natural_key: {type: job_template, name: Heal, organization: *organization}
    related:
      credentials: [*api, *ssh]
  - name: Restore
    playbook: playbooks/restore.yml
    job_type: run
    project: *project
    inventory: *inventory
    execution_environment: *environment
    natural_key: {type: job_template, name: Restore, organization: *organization}
    survey_enabled: true
    related:
      credentials: [*api, *ssh]
      survey_spec:
        name: ""
        description: ""
        spec:
          - {variable: restore_nodes, type: text, required: true, question_name: "Nodes, parted by commas, or all"}
