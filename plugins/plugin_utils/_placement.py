"""A placement as a task's result, and as text."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Any

from ..module_utils._model.codec import encode
from ..module_utils._planner.constraints.layout import name_some
from ..module_utils._planner.placing.placement import Placement
from ..module_utils._planner.placing.wishes import Wish
from ..module_utils._sizes import GIB, MIB
from ._preview import listed

_MOST_RULES_SHOWN = 20


def placement_result(placement: Placement) -> dict[str, Any]:
    result = {
        "placements": placement.nodes,
        "new_guests": _new_guests(placement),
        "existing": placement.batch.existing,
        "rules": _rules(placement),
        "failover_lost": placement.failover_warning is not None,
    }
    return result | ({"warnings": [placement.failover_warning]} if placement.failover_warning else {})


def _rules(placement: Placement) -> list[dict[str, Any]]:
    return [encode(rule, omit_defaults=True) for rule in placement.batch.rules]


def _new_guests(placement: Placement) -> list[dict[str, Any]]:
    existing, guests = set(placement.batch.existing), []
    for wish in placement.batch.wishes:
        options = _create_options(wish)
        guests += [
            {"name": name, "node": placement.nodes[name], **options} for name in wish.names if name not in existing
        ]
    return guests


def _create_options(wish: Wish) -> dict[str, Any]:
    """As community.proxmox names them. Those without a value are left out, to keep a large batch small."""
    volumes = [f"{storage}:{size / GIB:.10g}" for storage, size in wish.disks]
    bridges = list(enumerate(filter(None, wish.bridges)))
    optional: dict[str, Any] = {"vmid": wish.vmid, "tags": wish.tags, "pool": wish.pool}
    if wish.type == "qemu":
        optional["scsi"] = {f"scsi{number}": volume for number, volume in enumerate(volumes)}
        optional["net"] = {f"net{number}": f"virtio,bridge={bridge}" for number, bridge in bridges}
    else:
        optional["disk"] = volumes[0] if volumes else None
        optional["mounts"] = {
            f"mp{number}": f"{volume},mp=/mnt/mp{number}" for number, volume in enumerate(volumes[1:])
        }
        optional["netif"] = {f"net{number}": f"name=eth{number},bridge={bridge}" for number, bridge in bridges}
    sizes = {"type": wish.type, "memory": -(-wish.memory // MIB), "cores": wish.cpus}
    return sizes | {key: value for key, value in optional.items() if value}


def render_placements(placement: Placement) -> str:
    existing, names = set(placement.batch.existing), defaultdict(list)
    for name, node in placement.nodes.items():
        names[node].append(f"{name} (exists)" if name in existing else name)
    lines = ["", *listed("Placements:", [f"{node}: {name_some(names[node], 12)}" for node in sorted(names)])]
    if rules := _rules(placement):
        lines.append("Proxmox does not store coschedule and colocate. For later jobs, add this to evenkeel_rules:")
        lines += [f"  - {json.dumps(rule)}" for rule in rules[:_MOST_RULES_SHOWN]]
        lines += ["  # The task's result has the rest, under rules."] * (len(rules) > _MOST_RULES_SHOWN)
    return "\n".join(lines)
