"""What a run returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .._errors import EvenkeelError
from .._model.cluster import Guest
from .._planner.constraints.layout import name_some
from .agenda import ALREADY_THERE, ARRIVED, POSTPONED, TROUBLE, WOULD_MOVE, Agenda, Job

# AWX drops the whole of a result that is larger than 700,000 bytes.
MOST_LISTED_CHARACTERS = 400_000
_NAMED_PROBLEMS = 5
_WORDS = {ALREADY_THERE: "already there", WOULD_MOVE: "would move"}


def list_migrations(guests: list[Guest]) -> str:
    return name_some([f"{guest.label} {guest.node} -> {guest.migrating_to or '?'}" for guest in guests])


def busy_error(guests: list[Guest]) -> EvenkeelError:
    return EvenkeelError(
        f"Other migrations are under way: {list_migrations(guests)}. They may belong to another rebalance, so this "
        "one has started nothing. Run it again once they have ended.",
        busy=True,
    )


def result_of(agenda: Agenda, places: Mapping[int, str] | None) -> dict[str, Any]:
    """`places` is where each guest is now, or None where that could not be read."""
    counts = Counter(job.state for job in agenda.jobs)
    summary = ", ".join(f"{count} {_WORDS.get(state, state)}" for state, count in counts.items()) or "No moves"
    troubled = sorted((job for job in agenda.jobs if job.state in TROUBLE), key=lambda job: TROUBLE.index(job.state))
    problems = [
        f"{job.route} {job.state}: {job.detail.rstrip('.')}. {_whereabouts(job, places)}"
        for job in troubled[:_NAMED_PROBLEMS]
    ]
    problems += ["The rest are in the list of moves."] * (len(troubled) > _NAMED_PROBLEMS)
    problems += _splits(troubled, places or {})[:_NAMED_PROBLEMS]
    strayed = [
        last
        for *_, last in agenda.legs.values()
        if places is not None and last.state in ARRIVED and last.state != WOULD_MOVE
        if places.get(last.move.vmid) != last.move.target
    ]
    problems += [f"{job.label} reached {job.move.target}. {_whereabouts(job, places)}" for job in strayed[:3]]
    return {
        "changed": any(job.begun or job.state == WOULD_MOVE for job in agenda.jobs),
        "failed": bool(troubled),
        "complete": not (troubled or strayed or counts[POSTPONED]),
        "msg": " ".join([f"{summary}.", *problems]),
        "counts": dict(counts),
        **_listed(agenda.jobs, places or {}),
    }


def empty_result() -> dict[str, Any]:
    return result_of(Agenda([]), {})


def diff_of(agenda: Agenda, places: Mapping[int, str] | None) -> dict[str, list[str]]:
    """Each guest's node before and after."""
    before, after = [], []
    for vmid, legs in agenda.legs.items():
        if made := [job for job in legs if job.begun or job.state == WOULD_MOVE]:
            last = made[-1]
            now = last.move.target if last.state == WOULD_MOVE else (places or {}).get(vmid, "unknown")
            before.append(f"{last.label}: {made[0].move.source}")
            after.append(f"{last.label}: {now}")
    return {"before": before, "after": after}


def _splits(troubled: list[Job], places: Mapping[int, str]) -> list[str]:
    return [
        f"{job.label} and {other.label} must be together, and are apart until this plan is run again."
        for job in troubled
        for other in sorted(job.companions, key=lambda other: other.move.vmid)
        if places.get(other.move.vmid) == other.move.target != places.get(job.move.vmid)
    ]


def _whereabouts(job: Job, places: Mapping[int, str] | None) -> str:
    if places is None:
        return "Where it is now could not be read."
    node = places.get(job.move.vmid)
    return f"It is now on {node}." if node else "It is no longer in the cluster."


def _listed(jobs: list[Job], places: Mapping[int, str]) -> dict[str, Any]:
    entries = {job: _entry(job, places) for job in jobs}
    kept, size = set(), 0
    for job in sorted(jobs, key=lambda job: (*TROUBLE, job.state).index(job.state)):
        size += len(ascii(entries[job]))
        if size > MOST_LISTED_CHARACTERS:
            break
        kept.add(job)
    return {"moves": [entries[job] for job in jobs if job in kept], "moves_omitted": len(jobs) - len(kept)}


def _entry(job: Job, places: Mapping[int, str]) -> dict[str, Any]:
    move = job.move
    optional = {"detail": job.detail or None, "seconds": job.seconds, "task": job.task}
    return {
        "vmid": move.vmid,
        "name": move.name,
        "source": move.source,
        "target": move.target,
        "outcome": job.state,
        "node": places.get(move.vmid),
        **{key: value for key, value in optional.items() if value is not None},
    }
