#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: migrate
short_description: Carry out a plan, or one move, on a Proxmox VE cluster
description:
  - Moves running VMs live, running containers by restart and stopped guests offline, and prints its progress.
  - Checks each move against the live cluster just before it starts, by the rules and ceilings that the plan carries.
    A move that is no longer safe is refused, one that is already made is passed over, and the others go ahead.
  - Follows a move until the guest is on its target and unlocked, also where HA makes it.
  - A run that was killed can be started again with the same plan. It joins the moves in flight and makes the rest.
  - The options that are shared with the planners, such as O(rules) and O(storage_map), are for one move only.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.proxmox
  - evenkeel.cluster.planning
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
    details: Judges every move as if those before it had been made, and runs Proxmox's prechecks. Sends only reads.
  diff_mode:
    support: full
options:
  plan:
    description: A plan from a planning module, inline or as a path. A plan with no moves opens no connection.
    type: raw
  vmid:
    description: The guest, for one move. HA takes along the guests that it keeps together with this one.
    type: int
  target:
    description: The node that O(vmid) goes to.
    type: str
  settle:
    description: Move nothing, but wait until no migration is under way, for up to O(move_timeout).
    type: bool
    default: false
  cluster:
    description:
      - The snapshot that M(evenkeel.cluster.cluster_info) has just read, inline or as a path.
      - If it is of this cluster and under five minutes old, it spares reading every guest's configuration again.
        A real run still reads each guest and both its nodes just before the move.
    type: raw
    required: false
  restart_containers:
    description: For one move, whether a running container may be restarted.
    type: bool
    default: true
  copy_local_disks:
    description: For one move, whether local disks may be copied.
    type: bool
    default: true
  max_parallel:
    description: The most moves that this run has in flight, from 1 to 64.
    type: int
    default: 8
  max_per_source:
    description:
      - The most migrations that leave one node at once, counting those that others started.
      - In both directions together, a node takes part in no more than the larger of this and O(max_per_target).
    type: int
    default: 1
  max_per_target:
    description: The most migrations that go to one node at once, counting those that others started.
    type: int
    default: 1
  bandwidth_limit:
    description:
      - The most that each move sends in a second, such as V(200MiB). A bare number is MiB.
      - By default the cluster's own limit holds. For the guests that HA manages it always does, since HA drops this.
    type: raw
  max_failures:
    description: Start nothing more once this many moves have failed.
    type: int
    default: 3
  move_timeout:
    description:
      - How long to wait for one move, or for others' migrations that are in the way. A bare number is seconds.
      - A migration is never cancelled. One that takes longer is left running and reported as C(unfinished).
    type: raw
    default: 2h
  ha_timeout:
    description: How long HA may take to act on a request. It drops some without a word.
    type: raw
    default: 2m
  max_plan_age:
    description: Refuse a plan whose snapshot is older than this. V(0) means no limit.
    type: raw
    default: 24h
  stop_starting:
    description:
      - Start no move after this time, except to reunite guests that must be together. The rest are C(postponed).
      - A time from now (V(90m)), a date and time (V(2030-01-31T05:30Z)), or a time of day in quotes (V("05:30")).
      - Times without a zone are the controller's. A time of day in the last six hours has passed; any other is to come.
    type: raw
  deadline:
    description: As O(stop_starting), but also stop waiting. Moves in flight are left running and fail the task.
    type: raw
  when_busy:
    description:
      - What a rebalance does if it finds migrations under way that are not in its plan.
      - V(stop) fails before the first move, since two rebalances would move the same load twice.
      - V(wait) waits for them to end, and then makes the moves that are still safe.
    type: str
    default: stop
    choices: [stop, wait]
seealso:
  - module: evenkeel.cluster.rebalance_plan
  - module: evenkeel.cluster.drain_plan
"""

EXAMPLES = r"""
- name: Run a saved plan, two moves at a time on each node, and start none after 90 minutes
  evenkeel.cluster.migrate:
    plan: plan.json
    max_per_source: 2
    max_per_target: 2
    stop_starting: 90m
  register: run

- name: Say what is left for the next window
  ansible.builtin.debug:
    msg: "{{ run.moves | selectattr('outcome', '==', 'postponed') | map(attribute='name') | list }}"
  when: not run.complete

- name: Move one guest, and put its local disks on another storage
  evenkeel.cluster.migrate:
    vmid: 104
    target: pve2
    storage_map:
      local-lvm: local-zfs
    bandwidth_limit: 200MiB

- name: Wait until nobody is migrating anything
  evenkeel.cluster.migrate:
    settle: true
"""

RETURN = r"""
complete:
  description: Whether every guest is on its target, or in check mode would be.
  returned: unless the whole plan is refused
  type: bool
counts:
  description: How many moves had each outcome.
  returned: unless the whole plan is refused
  type: dict
  sample: {moved: 7, already_there: 1}
moves:
  description: The moves, in the plan's order.
  returned: unless the whole plan is refused
  type: list
  elements: dict
  contains:
    vmid:
      description: The guest.
      type: int
    name:
      description: Its name in the plan.
      type: str
    source:
      description: The node that it was to leave.
      type: str
    target:
      description: The node that it was to go to.
      type: str
    outcome:
      description:
        - V(moved), V(already_there), V(would_move) in check mode, or V(postponed).
        - V(failed), V(unfinished), V(refused) and V(skipped) fail the task.
      type: str
    node:
      description: Where the guest really is at the end of the run. Null if it is gone, or the API could not be read.
      type: str
    detail:
      description: The reason for the outcome. For a failed task, the cause from its log.
      returned: where there is one
      type: str
    seconds:
      description: How long the move was followed.
      returned: for a move that began
      type: float
    task:
      description: The UPID of the migration's task.
      returned: where there is one
      type: str
moves_omitted:
  description: How many moves are not listed, to keep the result within AWX's limit. Those with trouble are kept first.
  returned: unless the whole plan is refused
  type: int
missing_privileges:
  description: What the login lacks, such as C(VM.Migrate on /vms/100). Check mode only warns of C(VM.Migrate).
  returned: in that case
  type: list
  elements: str
busy:
  description: True where the task failed because others' migrations are under way.
  returned: in that case
  type: bool
"""
