"""Take the maintenance roles' steps in their order, on a simulator with a virtual clock."""

from functools import cache

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.connect import connect
from ansible_collections.evenkeel.cluster.plugins.module_utils._maintenance.job import Context, Job
from ansible_collections.evenkeel.cluster.plugins.module_utils._maintenance.steps import run_step, survey
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.codec import decode
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import load_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._controller import documented_options
from support.migrating import session


@cache
def defaults():
    return {name: option.get("default") for name, option in documented_options("maintenance_step").items()}


def keeper(sim):
    return connect("proxmox", api=sim.api)


def record(sim, node, owner="maintenance"):
    return keeper(sim).read(node).records.get(owner)


def guests_on(sim, node):
    return sorted(vmid for vmid, place in sim.locations().items() if place == node)


class Play:
    """`inventory` names the hosts. `work` is called with each node, in place of the user's tasks."""

    def __init__(self, sim, role, inventory=(), check=False, api=None, work=lambda node: None, **options):
        self.sim, self.role, self.inventory, self.check, self.api, self.work = sim, role, inventory, check, api, work
        self.options = defaults() | {"tasks": "tasks.yml", "partial": role == "heal"} | options
        self.lines, self.plans, self.results, self.changed = [], [], {}, False

    def run(self):
        self.context = survey(self._job(), self.inventory)["context"]
        self.context = self._step("prepare")["context"]
        if self.role == "rolling_maintenance":
            self._roll()
            return self
        if self.context["to_restore"]:
            self._refill()
        if self.context["to_drain"]:
            self._empty()
        return self

    def _roll(self):
        if self.check:
            return
        for turn in self.context["turns"]:
            if turn["work"]:
                self._step("spare", turn["node"])
                self._empty(turn["node"])
                self._step("begin", turn["node"])
                self.work(turn["node"])
            self._step("end", turn["node"])
            self._refill(turn["node"])
        self._step("close")

    def _empty(self, node=None):
        drained = self._step("drain", node)
        if not self.check:
            self._step("confirm", node, drained)

    def _refill(self, node=None):
        released = self._step("release", node)
        if released["nodes"]:
            self._step("bring_back", node, released)

    def _job(self):
        approved = self.options["approved_plan"] and load_plan(self.options["approved_plan"])
        policy = approved.policy if approved else read_policy(self.options)
        moving = session(self.sim, self.check, self.api, self.lines.append, **self.options)
        return Job(self.role, self.options, policy, moving, self.plans.append, approved)

    def _step(self, step, node=None, previous=None):
        result = run_step(self._job(), step, decode(Context, self.context, "context"), node, previous or {})
        self.results[step] = result
        self.changed |= result.get("changed", False)
        if result.get("failed"):
            raise EvenkeelError(result["msg"])
        return result


def drain(sim, *nodes, **options):
    return Play(sim, "drain", nodes=list(nodes), **options).run()


def restore(sim, *nodes, **options):
    return Play(sim, "restore", nodes=list(nodes), **options).run()


def roll(sim, **options):
    return Play(sim, "rolling_maintenance", **options).run()


def heal(sim, **options):
    return Play(sim, "heal", **options).run()


class Killed(BaseException):
    pass


class DyingApi:
    """The controller is killed just after its write of that number has been carried out."""

    def __init__(self, api, writes):
        self._api, self._left = api, writes
        self.get = api.get

    def post(self, path, /, **params):
        return self._counted(self._api.post(path, **params))

    def put(self, path, /, **params):
        return self._counted(self._api.put(path, **params))

    def _counted(self, reply):
        self._left -= 1
        if self._left <= 0:
            raise Killed
        return reply
