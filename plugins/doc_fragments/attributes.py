from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode, predicting changes without making them.
  diff_mode:
    description: Returns what has changed, or would change, in diff mode.
"""

    CONTROLLER = r"""
options: {}
notes:
  - Runs on the controller, with the controller's Python, whichever host the task is for.
    Paths are the controller's, and C(async) is not supported.
"""
