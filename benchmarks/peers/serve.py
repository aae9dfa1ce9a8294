"""The loop of a script that runs in a peer's environment: a JSON job on each line in, its result on a line out."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable


def serve(handle: Callable[[dict], dict]) -> None:
    results = os.fdopen(os.dup(1), "w")
    # The peers log to standard output.
    os.dup2(2, 1)
    for line in sys.stdin:
        print(json.dumps(handle(json.loads(line))), file=results, flush=True)
