---
argument_specs:
  main:
    short_description: Write a plan as an HTML page, here or on another host
    description:
      - Writes the page of P(evenkeel.cluster.plan_report#filter). It does so in check mode too.
    author: evenkeel.cluster contributors (!UNKNOWN)
    options:
      report_plan:
        description: A plan, a planning module's registered result, or the path of a plan saved as JSON.
        type: raw
        required: true
      report_dest:
        description:
          - The file to write, in a folder that exists.
          - On the controller, a relative path starts from the current directory.
        type: str
        default: evenkeel-report.html
      report_host:
        description: The inventory host to write it on. An AWX job's own files vanish when it ends.
        type: str
        default: localhost
      report_bandwidth:
        description: What one migration copies in a second, for the estimate of the time. A bare number is MiB.
        type: raw
        default: 1GiB
      report_mode:
        description: The file's permissions. The page names nodes and guests, and holds no secret.
        type: raw
        default: "0644"
