"""Task lists, statuses and logs."""

from __future__ import annotations

from ..activity import Task
from ..protocol import Reply, bad_parameters, route
from .call import Call, Row, present

_PAGE = 50


def _row(task: Task) -> Row:
    user, _, token = task.user.partition("!")
    row: Row = {"upid": task.upid, "node": task.node, "type": task.type, "id": task.id, "user": user}
    return row | {"pid": task.pid, "pstart": task.pid * 100, "starttime": int(task.started_at)} | present(tokenid=token)


def _outcome(task: Task) -> Row:
    return {} if task.ended_at is None else {"status": task.status, "endtime": int(task.ended_at)}


def _owns(call: Call, task: Task) -> bool:
    return call.account.name in (task.user, task.user.partition("!")[0])


def _task(call: Call, upid: str) -> Task:
    task = call.world.tasks.get(upid)
    if not task or task.node != call.node.name:
        raise bad_parameters({"upid": "no such task"})
    if not _owns(call, task):
        call.need(f"/nodes/{task.node}", "Sys.Audit")
    return task


@route("GET /cluster/tasks")
def cluster_tasks(call: Call) -> list[Row]:
    """Each node shares its running tasks, and finished ones up to 25 in all."""
    rows, counts = [], dict.fromkeys(call.world.nodes, 0)
    for task in sorted(call.world.tasks.values(), key=lambda task: (task.ended_at is not None, -task.pid)):
        counts[task.node] += 1
        own = "!" not in call.account.name and task.user == call.account.name
        if (task.ended_at is None or counts[task.node] <= 25) and (own or call.may("/", "Sys.Audit")):
            row = {key: value for key, value in _row(task).items() if key not in ("pid", "pstart", "tokenid")}
            rows.append(row | {"user": task.user, "saved": str(int(task.ended_at is not None))} | _outcome(task))
    return rows


@route(
    "GET /nodes/{node}/tasks",
    "source:archive|active|all vmid:integer typefilter userfilter statusfilter errors:boolean "
    "since:integer until:integer start:integer limit:integer",
    forwarded=True,
)
def node_tasks(call: Call) -> Reply:
    params, source = call.params, call.params.get("source", "archive")
    auditor = call.may(f"/nodes/{call.node.name}", "Sys.Audit")
    rows = [
        _row(task) | (_outcome(task) or {"status": "RUNNING"})
        for task in reversed(call.world.tasks.values())
        if task.node == call.node.name
        and (auditor or _owns(call, task))
        and source in ("all", "active" if task.ended_at is None else "archive")
        and str(params.get("vmid", task.id)) == task.id
        and params.get("typefilter", task.type) == task.type
        and params.get("userfilter", "").lower() in task.user.lower()
        and params.get("since", 0) <= int(task.started_at) <= params.get("until", task.started_at)
        and not (params.get("errors") and task.status in ("", "OK"))
    ]
    return _page(call, rows)


def _page(call: Call, rows: list[Row]) -> Reply:
    return Reply(data=rows[call.params.get("start", 0) :][: call.params.get("limit", _PAGE) or None], total=len(rows))


@route("GET /nodes/{node}/tasks/{upid}/status", forwarded=True)
def status(call: Call, upid: str) -> Row:
    task = _task(call, upid)
    return _row(task) | ({"status": "stopped", "exitstatus": task.status} if task.status else {"status": "running"})


@route("GET /nodes/{node}/tasks/{upid}/log", "start:integer limit:integer download:boolean", forwarded=True)
def log(call: Call, upid: str) -> Reply:
    return _page(call, [{"n": n, "t": text} for n, text in enumerate(_task(call, upid).log or ["no content"], 1)])


@route("DELETE /nodes/{node}/tasks/{upid}", forwarded=True)
def stop(call: Call, upid: str) -> None:
    task = _task(call, upid)
    if not _owns(call, task):
        call.need(f"/nodes/{task.node}", "Sys.Modify")
    for move in [move for move in call.world.moving.values() if move.task is task]:
        call.simulator.migrator.interrupt(move, "interrupted by signal")
