from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  partial:
    description: Move the guests that can leave even if others cannot. Otherwise such a drain moves nothing.
    type: bool
    default: false
  restart_containers:
    description: Whether running containers may move, which restarts them.
    type: bool
    default: true
  copy_local_disks:
    description: Whether guests with local disks may move, which copies the disks.
    type: bool
    default: true
  stopped_guests:
    description: Which stopped guests and templates move. Those that stay are listed, and never block a drain.
    type: str
    default: cheap
    choices:
      cheap: Those with no local disk to copy in full.
      all: All that can.
      none: None, unless a rule keeps it together with a running guest.
  give_way:
    description:
      - What may give way where the drain cannot finish otherwise, or V(none). The plan's notes say what did.
      - In this order, V(cache) counts ZFS cache above its minimum as room, V(soft_rules) and V(cpu_ceiling) lift
        those, and V(other_guests) moves guests between the other nodes to make room.
    type: list
    elements: str
    default: [cache, soft_rules, cpu_ceiling, other_guests]
"""
