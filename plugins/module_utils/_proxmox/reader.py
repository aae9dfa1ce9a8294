"""Reading a live cluster: all of it, or just what changes from one move to the next."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager

from .._errors import EvenkeelError
from .._model.cluster import Cluster, Guest, Node
from .._model.memory import estimate_guest_memory, hold_all_memory
from .._model.resources import UNKNOWN_STATE, PartialView, cluster_from_resources
from .access import check_access, counted_guests, require, start_census
from .activity import STATISTICS_LAG, PastMove, correct_cpu_loads, earlier_tasks, mark_migrations, past_moves
from .api import Api, Refused
from .equipment import UNREAD, add_equipment
from .fetch import PARALLEL_REQUESTS, Fetcher, unless_refused
from .ha_state import add_ha
from .history import History, add_history, add_history_of_newcomers
from .identity import cluster_identity
from .members import cluster_name, is_quorate
from .node_details import add_node_details
from .survey import Survey, take_survey, update_guest_rows

NO_HISTORY = History("never")

# What a refresh keeps of the nodes and guests that it does not ask about.
_NODE_KEEPS = (
    *("version", "architecture", "cpu_vendor", "cpu_model", "cpu_flags", "sockets"),
    *("bridges", "mappings", "snippets", "holds"),
    *("memory_merged", "memory_swapped", "memory_swing", "pressure", "cpu_from_history"),
)
_GUEST_KEEPS = (
    *("cpu_type", "cpu_flags", "cpu_slots", "numa_nodes", "affinity"),
    *("disks", "bridges", "mappings", "hook_script", "obstacles"),
)


def read_cluster(
    api: Api, history: History = NO_HISTORY, parallel: int = PARALLEL_REQUESTS, clock: Callable[[], float] = time.time
) -> Cluster:
    with _fetching(api, parallel) as fetch:
        check_access(fetch)
        census, node_list = start_census(fetch), fetch.start("/nodes")
        survey = take_survey(fetch, None, lambda vmid: True)
        now = int(clock())
        survey.tasks += earlier_tasks(fetch, survey, now)
        moves = past_moves(survey.tasks, survey.places())
        recent = [move for move in moves if now - move.ended < STATISTICS_LAG]
        update_guest_rows(fetch, survey, {move.vmid for move in recent})
        cluster = _outline(survey, moves, now)
        cluster.identity = cluster_identity(survey.members, node_list.result())
        reported = {node.name: node.memory_used for node in cluster.nodes}
        add_node_details(fetch, cluster.nodes, survey.statuses)
        managed = _fill_in(fetch, cluster, survey, cluster.guests, recent)
        counted = counted_guests(census)
        require(fetch, "VM.Audit", (f"/vms/{vmid}" for vmid in (managed | (counted or set())) - survey.guests.keys()))
        if history.mode != "never":
            add_history_of_newcomers(fetch, cluster)
        correct_cpu_loads(cluster.nodes, cluster.guests, recent, reported)
        add_history(fetch, cluster, moves, history)
    estimate_guest_memory(cluster)
    cluster.unchecked += ["guests hidden by NoAccess"] * (counted is None) + ["load history"] * (
        history.mode == "never"
    )
    return cluster


def resume(api: Api, snapshot: Cluster, clock: Callable[[], float] = time.time) -> Cluster:
    """Bring up to date a snapshot that another login may have read, without asking for each configuration again."""
    with _fetching(api, PARALLEL_REQUESTS) as fetch:
        check_access(fetch)
        cluster = refresh(api, snapshot, nodes=(), clock=clock)
        unseen = {guest.vmid for guest in snapshot.guests} - {guest.vmid for guest in cluster.guests}
        require(fetch, "VM.Audit", (f"/vms/{vmid}" for vmid in unseen))
    return cluster


def refresh(
    api: Api,
    previous: Cluster,
    vmids: Collection[int] = (),
    nodes: Collection[str] | None = None,
    clock: Callable[[], float] = time.time,
    memory_of: Collection[str] = (),
) -> Cluster:
    """A new Cluster, for a number of requests that does not grow with the cluster once `nodes` is given.

    Places, locks, membership and HA are read anew. So are the configurations of `vmids` and of new guests, and the
    memory, holds and bridges of `nodes`. The memory of other nodes than those and `memory_of` may be some seconds old.
    CPU loads are carried over, since a sample taken now would mostly measure the migrations.
    """
    known = {guest.vmid: guest for guest in previous.guests if UNREAD not in guest.obstacles}

    def needs_config(vmid: int) -> bool:
        return vmid in vmids or vmid not in known

    with _fetching(api, PARALLEL_REQUESTS) as fetch:
        asked = None if nodes is None else {*nodes, *(node.name for node in previous.nodes if not node.online)}
        survey = take_survey(fetch, None if asked is None else {*asked, *memory_of}, needs_config)
        now, places = int(clock()), survey.places()
        moves = past_moves(survey.tasks, places)
        arrived = {vmid for vmid, guest in known.items() if places.get(vmid, guest.node) != guest.node}
        update_guest_rows(fetch, survey, {*vmids, *arrived})
        cluster = _outline(survey, moves, now)
        _carry_over(previous, cluster, lambda vmid: not needs_config(vmid))
        recent = [move for move in moves if now - move.ended < STATISTICS_LAG]
        add_node_details(fetch, cluster.nodes, survey.statuses, asked)
        _fill_in(fetch, cluster, survey, [guest for guest in cluster.guests if needs_config(guest.vmid)], recent)
    _carry_cache(previous, cluster)
    estimate_guest_memory(cluster)
    return cluster


@contextmanager
def _fetching(api: Api, parallel: int) -> Iterator[Fetcher]:
    with closing(Fetcher(api, parallel)) as fetch:
        try:
            yield fetch
        except Refused as error:
            if error.status != 403:
                raise
            raise PartialView(f"This login sees only part of the cluster. {error}. See docs/privileges.md.") from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            problem = f"{type(error).__name__}: {error}"
            raise EvenkeelError(
                f"Proxmox sent a reply of a shape that this release does not know ({problem})."
            ) from error


def _outline(survey: Survey, moves: list[PastMove], now: int) -> Cluster:
    cluster = cluster_from_resources(survey.rows)
    cluster.name, cluster.quorate = cluster_name(survey.members), is_quorate(survey.members)
    cluster.taken_at = max([now, *(move.ended for move in moves)])
    cluster.unchecked = []
    online = set(survey.online)
    for node in cluster.nodes:
        node.online &= node.name in online
    last_moved = {move.vmid: move.ended for move in moves}
    for guest in cluster.guests:
        guest.moved_at = last_moved.get(guest.vmid)
    return cluster


def _fill_in(fetch: Fetcher, cluster: Cluster, survey: Survey, guests: list[Guest], recent: list[PastMove]) -> set[int]:
    """Add what both kinds of read have in common. Return the VMIDs that HA knows."""
    replication = fetch.start("/cluster/replication")
    managed = add_ha(fetch, cluster)
    _add_replicas(cluster, replication.result())
    add_equipment(fetch, cluster, guests, survey)
    _update_storages(fetch, cluster, survey, recent)
    mark_migrations(fetch, cluster, survey.tasks, cluster.taken_at or 0)
    for node in cluster.nodes:
        if node.name in fetch.silent_nodes:
            node.online = False
            cluster.unchecked.append(f"node {node.name}, which does not answer ({fetch.silent_nodes[node.name]})")
    return managed


def _add_replicas(cluster: Cluster, jobs: list[dict]) -> None:
    jobs_of = defaultdict(list)
    for job in jobs:
        if not job.get("remove_job"):
            jobs_of[int(job["guest"])].append(job)
    for guest in (guest for guest in cluster.guests if guest.vmid in jobs_of):
        # A job is turned round only some time after its guest has moved to its target.
        targets = {job.get("source") if job["target"] == guest.node else job["target"] for job in jobs_of[guest.vmid]}
        guest.replicas = sorted(target for target in targets if target and target != guest.node)


def _update_storages(fetch: Fetcher, cluster: Cluster, survey: Survey, recent: list[PastMove]) -> None:
    """Local disks that have just been copied are not yet in the statistics."""
    copied = {guest.vmid for guest in cluster.guests if any(not disk.shared for disk in guest.disks)}
    ends = {name for move in recent if move.vmid in copied for name in (move.source, move.target)}
    replies = {name: fetch.ask_node(name, "storage") for name in ends & survey.statuses.keys()}
    for name, reply in replies.items():
        storages = cluster.node(name).storages
        for row in unless_refused(reply, 500) or []:
            if row["storage"] in storages and "used" in row:
                storages[row["storage"]].used = int(row["used"])


def _carry_over(previous: Cluster, cluster: Cluster, keeps_config: Callable[[int], bool]) -> None:
    cluster.identity = previous.identity
    cluster.unchecked = [each for each in previous.unchecked if not each.startswith("node ")]
    old_guests = {guest.vmid: guest for guest in previous.guests}
    for guest in cluster.guests:
        if old := old_guests.get(guest.vmid):
            guest.moved_at = guest.moved_at or old.moved_at
            guest.cpu_used = old.cpu_used if old.running and guest.running else guest.cpu_used
            if keeps_config(guest.vmid):
                if old.type == "qemu" and old.memory_least is None and old.memory_used >= old.memory:
                    hold_all_memory(guest)
                unknown = guest.obstacles
                _copy(old, guest, _GUEST_KEEPS)
                guest.obstacles = unknown + [each for each in guest.obstacles if each != UNKNOWN_STATE]
    before, after = _totals(previous, "cpu_used"), _totals(cluster, "cpu_used")
    for old_node, node in _same_nodes(previous, cluster):
        _copy(old_node, node, _NODE_KEEPS)
        node.cpu_used = max(0.0, old_node.cpu_used + after[node.name] - before[node.name])


def _carry_cache(previous: Cluster, cluster: Cluster) -> None:
    """Where a host's own use has fallen, its cache has already given that much back."""
    before, after = _totals(previous, "memory_used"), _totals(cluster, "memory_used")
    for old, node in _same_nodes(previous, cluster):
        fallen = (old.memory_used - before[node.name]) - (node.memory_used - after[node.name])
        node.memory_reclaimable = max(0, old.memory_reclaimable - max(0, fallen))


def _same_nodes(previous: Cluster, cluster: Cluster) -> list[tuple[Node, Node]]:
    old = {node.name: node for node in previous.nodes if node.online}
    return [(old[node.name], node) for node in cluster.nodes if node.name in old]


def _totals(cluster: Cluster, figure: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    for guest in cluster.guests:
        totals[guest.node] += getattr(guest, figure)
    return totals


def _copy(source: object, target: object, names: tuple[str, ...]) -> None:
    """Lists are shared, not copied: a later read replaces them, and never changes them."""
    values = vars(source)
    vars(target).update({name: values[name] for name in names})
