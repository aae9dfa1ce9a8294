"""One seeded run of the fault campaign: a random cluster, a plan, faults, and a rerun once the faults are over.

The verdict comes from the simulator's referee and its true state, never from the executor's own view.
"""

import random
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from unittest import mock

import numpy as np

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.assembly import assemble_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.goal import RebalanceGoal
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.rebalance import plan_rebalance
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.constraints.layout import Layout
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.constraints.model import NOWHERE, Model
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.draining.drain import plan_drain
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.ordering import order_moves
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox import client, fetch
from support.lockstep import InlinePool, Lockstep
from support.migrating import PERMISSIVE, session, snapshot
from support.simulator import cluster, ct, node, simulate, vm

FAULTS = (
    "failed task",
    "lost reply",
    "595",
    "expired ticket",
    "dead node",
    "killed controller",
    "second run",
    "dropped HA request",
    "foreign migration",
)
LATENCY = 0.005
CAUSE = "injected fault"


class Killed(BaseException):
    pass


@dataclass
class Record:
    faults: list[str]
    # Moves by outcome, and other things that happened.
    tally: Counter = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)


def random_cluster(rng):
    """Nearly full, so that the order of moves matters."""
    names = "ABCDEF"[: rng.randint(3, 6)]
    guests, ha_rules, pve = [], [], rng.choice(["8.4", "9.2", "9.2"])
    for name in names:
        room = rng.choice([25, 45, 56, 58])
        while (size := rng.choice([2, 4, 4, 8, 12, 16, 24])) <= room:
            room -= size
            fields = {
                "ha": rng.random() < 0.2 or None,
                "storage": rng.choice(["shared"] * 9 + ["local-zfs"]),
                "disk": 8,
            }
            fields |= {"status": "stopped", "ha": None} if rng.random() < 0.08 else {}
            guests.append((ct if rng.random() < 0.25 else vm)(100 + len(guests), name, size, tags=[], **fields))
    free = rng.sample(guests, len(guests))
    for number in range(min(4, len(free) // 3)):
        first, together = free.pop(), rng.random() < 0.4
        second = next((guest for guest in free if (guest["node"] == first["node"]) == together), None)
        if second:
            free.remove(second)
            if pve == "9.2" and rng.random() < 0.3 and "status" not in first | second:
                rule = {"name": f"r{number}", "type": "resource-affinity", "positive": together}
                ha_rules.append(rule | {"vmids": [first["vmid"], second["vmid"]]})
            else:
                first["tags"] = second["tags"] = [f"plb_{'' if together else 'anti_'}affinity_{number}"]
    return cluster(*guests, nodes=[node(name, host_used=2) for name in names], ha_rules=ha_rules, pve=pve)


def shuffle_plan(rng, read, policy):
    """Random swaps need more waves and more parking than a planner's cheapest moves do."""
    model = Model(read, policy)
    layout = Layout(model)
    for _ in range(16):
        trial, units = layout.copy(), rng.sample(range(len(model.home)), 2)
        trial.move(np.array(units), np.full(2, NOWHERE))
        for unit, target in zip(units, layout.where[units[::-1]].tolist()):
            if not trial.admits(unit, target):
                break
            trial.move(unit, target)
        else:
            layout = trial
    fields = {"kind": rng.choice(["rebalance", "restore"]), "summary": "", "complete": True, "blocked": []}
    return assemble_plan(order_moves(model, layout.where), lambda step: "shuffle", lower_bound=0, **fields)


def random_plan(rng, sim):
    read, policy = snapshot(sim), read_policy(PERMISSIVE)
    kind = rng.choice(["rebalance", "drain", "shuffle", "shuffle", "shuffle"])
    if kind == "rebalance":
        return plan_rebalance(read, policy, RebalanceGoal(trigger_spread=15, target_spread=15, keep_failover=False))
    if kind == "drain":
        return plan_drain(read, policy, [rng.choice(read.nodes).name], partial=True)
    return shuffle_plan(rng, read, policy)


class Controller:
    """One run's way to the API. Each request takes time, in which another run may act, and may be this run's last."""

    def __init__(self, trial, api, life):
        self._trial, self._api, self._life = trial, api, life
        # The moves that its requests have set going, as (vmid, target).
        self.sent = Counter()
        self.get, self.post = partial(self._call, "get"), partial(self._call, "post")

    def _call(self, method, path, /, **params):
        self._trial.lockstep.sleep(LATENCY)
        # Half of all kills come just before or just after a write, where they do the most harm.
        self._spend(method)
        moving = self._trial.sim.world.moving
        before = set(moving)
        try:
            return getattr(self._api, method)(path, **params)
        finally:
            if method == "post":
                self.sent.update((vmid, moving[vmid].target) for vmid in moving.keys() - before)
            self._spend(method)

    def _spend(self, method):
        if self._life and self._life[0] == method:
            self._life[1] -= 1
            if self._life[1] <= 0:
                raise Killed


class Trial:
    def __init__(self, sim, rng, plan):
        self.sim, self.rng, self.plan = sim, rng, plan
        self.record = Record(rng.sample(FAULTS, rng.randint(1, 4)))
        self.lockstep = Lockstep(sim)
        self.limits = {name: rng.choice([1, 1, 2, 4]) for name in ("max_per_source", "max_per_target")}
        self._began, self._over = sim.now(), False

    def run(self):
        for fault in self.record.faults:
            getattr(self, "_inject_" + fault.lower().replace(" ", "_"))()
        self.lockstep.start(0, partial(self._attempt, self.plan, "killed controller" in self.record.faults))
        self.lockstep.run()
        self.record.tally["groups split until the rerun"] += sum(a.kind == "split" for a in self.sim.unsafe_acts())
        self._recover()
        self.record.violations += [f"{act.kind}: {act.text}" for act in self.sim.unsafe_acts()]
        return self.record

    def _later(self, action):
        self.sim.at(self.rng.uniform(0, 90), lambda: self._over or action())

    def _inject_failed_task(self):
        for move in self.rng.choices(self.plan.moves, k=self.rng.randint(1, 2)):
            self.sim.fail_migration(move.vmid, CAUSE, self.rng.choice(["aborted", "midway", "problems", "warning"]))

    def _inject_lost_reply(self):
        status, done = self.rng.choice([0, 596]), self.rng.random() < 0.7
        self.sim.fail_request("POST", "/migrate$", status, skip=self.rng.choice([0, 3]), done=done)
        self._later(partial(self.sim.lose_reply, "GET", "", times=self.rng.randint(1, 8)))

    def _inject_595(self):
        # Never the request whose reply is lost: one that is answered with 595 has not been carried out.
        self.sim.fail_request("POST", "/migrate$", 595, skip=1, times=self.rng.randint(1, 2))
        path = self.rng.choice(
            ["/tasks", "/status$", "/config$", f"^/nodes/{self.rng.choice(self.plan.moves).source}/"]
        )
        self._later(partial(self.sim.fail_request, "*", path, 595, times=self.rng.choice([1, 3, 30])))

    def _inject_expired_ticket(self):
        self._later(self.sim.expire_tickets)

    def _inject_dead_node(self):
        move = self.rng.choice(self.plan.moves)
        self._later(partial(self.sim.kill_node, self.rng.choice([move.source, move.target])))

    def _inject_killed_controller(self):
        """The first attempt sees to it."""

    def _inject_second_run(self):
        def plan_anew():
            try:
                plan = shuffle_plan(self.rng, snapshot(self.sim), self.plan.policy)
            except EvenkeelError:
                return
            if plan.moves:
                self._attempt(plan)

        same_plan = partial(self._attempt, self.plan)
        self.lockstep.start(self.rng.uniform(0, 60), self.rng.choice([same_plan, plan_anew]))

    def _inject_dropped_ha_request(self):
        self.sim.drop_ha_request()

    def _inject_foreign_migration(self):
        vmid, target = self.rng.choice(list(self.sim.locations())), self.rng.choice(self.plan.moves).target
        self._later(partial(self.sim.migrate, vmid, target))

    def _attempt(self, plan, doomed=False):
        sim, rng, record = self.sim, self.rng, self.record
        api = client.connect(sim.password_options) if "expired ticket" in record.faults else sim.api
        life = rng.choice([["post", rng.randint(1, 6)], ["get", rng.randint(1, 900)]]) if doomed else None
        controller, name = Controller(self, api, life), record.tally["attempts"]
        record.tally["attempts"] += 1

        def say(line):
            record.log.append(f"{sim.now() - self._began:8.3f} run {name}: {line}")

        run = session(sim, api=controller, say=say, **self.limits)
        run.sleep = self.lockstep.sleep
        try:
            result = run.run_plan(plan)
        except Killed:
            say("killed")
            record.tally["killed"] += 1
            self.lockstep.sleep(rng.choice([1, 5, 30]))
            return self._attempt(plan)
        except EvenkeelError as error:
            say(str(error))
            record.tally["stopped before any move"] += 1
            record.violations += [f"wrong report: it moved guests, and said only: {error}"] * bool(controller.sent)
            return None
        record.tally.update(result["counts"])
        record.violations += [f"wrong report: {lie}" for lie in lies(sim, result, controller.sent)]
        return result

    def _recover(self):
        """With the faults gone, the same plan has to finish, unless someone else has rearranged the cluster."""
        sim, self._over = self.sim, True
        for unspent in (sim._traps, sim.migrator.failures, sim.ha.drops):
            unspent.clear()
        for name in sim.world.nodes:
            sim.revive_node(name)
        sim.sleep(150)
        sim.settle()
        for vmid, guest in sim.world.guests.items():
            # A node that dies in mid-migration leaves a lock, which takes an administrator's qm unlock.
            if guest.lock:
                sim.change_guest(vmid, lock="")
        result = self._attempt(self.plan)
        planned = {(move.vmid, move.source, move.target) for move in self.plan.moves}
        others = any((each.vmid, each.source, each.target) not in planned for each in sim.migrations)
        if result and result["complete"]:
            self.record.tally["plans finished"] += 1
        elif others or sim.referee.moved_by_others:
            self.record.tally["plans overtaken by others' moves"] += 1
        else:
            self.record.violations.append(f"unfinished: {result and result['msg']}")


def lies(sim, result, sent):
    """Whatever in a result differs from what really happened."""
    places, finals = sim.locations(), {move["vmid"]: move["target"] for move in result["moves"]}
    if result["complete"] and any(places[vmid] != target for vmid, target in finals.items()):
        yield "it is complete, with a guest off its target"
    if result["failed"] != any(m["outcome"] not in ("moved", "already_there") for m in result["moves"]):
        yield "failed does not agree with the outcomes"
    for move in result["moves"]:
        vmid, outcome = move["vmid"], move["outcome"]
        route = [each for each in sim.migrations if (each.vmid, each.target) == (vmid, move["target"])]
        good = [each for each in route if each.arrived and each.task.status in ("OK", "WARNINGS: 1")]
        task = next((each.task for each in route if each.task.upid == move.get("task")), None)
        asked = sent[vmid, move["target"]]
        was_there = route or vmid in sim.referee.moved_by_others or places[vmid] == finals[vmid]
        checks = {
            "names the wrong node": move["node"] != places[vmid],
            "did not arrive by a task that ended well": outcome == "moved" and not good,
            "was never there": outcome == "already_there" and not was_there,
            "was requested": outcome in ("already_there", "refused", "skipped") and asked,
            "had a task that ended well": outcome == "failed" and task and any(each.task is task for each in good),
            "lacks its cause": outcome == "failed"
            and task
            and any(CAUSE in line for line in task.log)
            and not any(text in move["detail"] for text in (CAUSE, "could not be read")),
            "is not counted as a change": outcome == "moved" and not result["changed"],
        }
        yield from (f"{move} {text}" for text, wrong in checks.items() if wrong)


def run_trial(seed):
    rng = random.Random(seed)
    with mock.patch.object(fetch, "ThreadPoolExecutor", InlinePool), mock.patch.object(client, "RETRY_PAUSES", (0, 0)):
        while True:
            with simulate(random_cluster(rng)) as sim:
                if (plan := random_plan(rng, sim)).moves:
                    return Trial(sim, rng, plan).run()
