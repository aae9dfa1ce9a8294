from __future__ import annotations

import json
import os
import tempfile
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils._errors import EvenkeelError
from ..module_utils._model.cluster import Cluster
from ..module_utils._model.loading import cluster_to_json
from ..module_utils._proxmox.history import History
from ..module_utils._proxmox.reader import read_cluster
from ..plugin_utils._proxmox import ProxmoxAction

_MOST_PARALLEL = 32


class ActionModule(ProxmoxAction):
    module = "cluster_info"

    def execute(self, options: dict[str, Any]) -> dict[str, Any]:
        if not 1 <= options["parallel_requests"] <= _MOST_PARALLEL:
            raise EvenkeelError(f"parallel_requests must be from 1 to {_MOST_PARALLEL}.")
        dest = _destination(options)
        balances_cpu = "cpu" in (each.strip().lower() for each in options["balance"])
        history = History(options["history"], options["cpu_ceiling"] or None, balances_cpu)
        with closing(self.connect(options)) as api:
            cluster = read_cluster(api, history, options["parallel_requests"])
        if dest is None:
            return {"summary": _summary(cluster), "cluster": cluster_to_json(cluster, complete=True)}
        _save(json.dumps(cluster_to_json(cluster)) + "\n", dest)
        return {"summary": _summary(cluster), "dest": str(dest)}


def _destination(options: dict[str, Any]) -> Path | None:
    if not options["dest"]:
        return Path(constants.DEFAULT_LOCAL_TMP, f"cluster-{uuid.uuid4().hex}.json") if options["temporary"] else None
    dest = Path(os.path.realpath(options["dest"]))
    if os.path.exists(dest) and not os.path.isfile(dest):
        raise EvenkeelError(f"dest: {dest} is a folder or a device. Name a file.")
    if not os.path.isdir(dest.parent):
        raise EvenkeelError(f"dest: the folder {dest.parent} does not exist.")
    return dest


def _save(text: str, dest: Path) -> None:
    try:
        with tempfile.TemporaryDirectory(prefix=".snapshot-", dir=dest.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            draft.write_text(text)
            draft.replace(dest)
    except OSError as error:
        raise EvenkeelError(f"dest: cannot write {dest}: {error.strerror}.") from None


def _summary(cluster: Cluster) -> dict[str, Any]:
    return {
        "name": cluster.name,
        "identity": cluster.identity,
        "taken_at": cluster.taken_at,
        "quorate": cluster.quorate,
        "nodes": len(cluster.nodes),
        "nodes_online": sum(node.online for node in cluster.nodes),
        "guests": len(cluster.guests),
        "guests_running": sum(guest.running for guest in cluster.guests),
        "unchecked": cluster.unchecked,
    }
