---
# Import base.yml first.
workflow_job_templates:
  - name: Patch the cluster
    organization: &organization {type: organization, name: Default}
    natural_key: &workflow {type: workflow_job_template, name: Patch the cluster, organization: *organization}
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: rolling_maintenance_tasks
            question_name: A file of tasks in the project, or upgrade to upgrade and reboot
            type: text
            required: true
            default: upgrade
          - variable: rolling_maintenance_nodes
            question_name: Nodes in order, parted by commas (empty for all)
            type: text
            required: false
          - variable: rolling_maintenance_ceph_warnings
            question_name: Ceph warnings to accept, parted by commas
            type: text
            required: false
          - variable: rolling_maintenance_stop_starting
            question_name: Start nothing after (4h, or 05:30 in UTC)
            type: text
            required: false
      workflow_nodes:
        - identifier: apply
          natural_key: &apply {type: workflow_job_template_node, identifier: apply, workflow_job_template: *workflow}
          unified_job_template: {type: job_template, name: Apply the plan, organization: *organization}
        - identifier: approve
          natural_key: &approve {type: workflow_job_template_node, identifier: approve, workflow_job_template: *workflow}
          related:
            create_approval_template:
              name: Apply this plan?
              description: The plan is in the output of this workflow's first job.
              timeout: 82800
            success_nodes: [*apply]
        - identifier: gate
          natural_key: &gate {type: workflow_job_template_node, identifier: gate, workflow_job_template: *workflow}
          unified_job_template: {type: job_template, name: Nothing to approve, organization: *organization}
          related:
            failure_nodes: [*approve]
        - identifier: plan
          natural_key: {type: workflow_job_template_node, identifier: plan, workflow_job_template: *workflow}
          unified_job_template: {type: job_template, name: Plan rolling maintenance, organization: *organization}
          related:
            success_nodes: [*gate]
