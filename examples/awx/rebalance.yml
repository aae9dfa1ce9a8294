---
# Import base.yml first.
workflow_job_templates:
  - name: Rebalance
    organization: &organization {type: organization, name: Default}
    natural_key: &workflow {type: workflow_job_template, name: Rebalance, organization: *organization}
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: rebalance_balance
            question_name: What to even out
            type: multiplechoice
            required: true
            choices: [memory, cpu, "memory,cpu"]
            default: memory
          - variable: rebalance_restart_containers
            question_name: May containers be restarted?
            type: multiplechoice
            required: true
            choices: ["false", "true"]
            default: "false"
          - variable: rebalance_stop_starting
            question_name: Start no move after (2h, or 05:30 in UTC)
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
          unified_job_template: {type: job_template, name: Plan a rebalance, organization: *organization}
          related:
            success_nodes: [*gate]
