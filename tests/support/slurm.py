"""Real Slurm and munge, in network, mount, process and host name namespaces of their own. Needs root."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.guest import wait_for
from support.namespace import private_network

_CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdLogFile={home}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdTimeout=0
ReturnToService=1
RebootProgram=/bin/true
NodeName=n[1-{count}] NodeHostname=host[1-{count}] NodeAddr=127.0.0.1 Port=[17001-{last_port}] CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""

# This is process 1 of its namespace, so every daemon and job ends with it.
_START = """\
set -e
mount -t tmpfs none /sys/fs/cgroup
mount -t tmpfs none /run
hostname localhost
munged --force --key-file=munge.key --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
  --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
slurmctld -D -c &
for node in "$@"; do slurmd -D -N "$node" & done
wait
"""


class Slurm:
    def __init__(self, home, count):
        self.home = Path(home)
        self.nodes = [f"n{number}" for number in range(1, count + 1)]
        self.conf = str(self.home / "slurm.conf")
        self.env = {**os.environ, "SLURM_CONF": self.conf}
        self.init = None

    def run(self, *command, check=True):
        done = subprocess.run(
            command, env=self.env, cwd=self.home, input="", capture_output=True, text=True, timeout=60
        )
        assert not (check and done.returncode), f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    def update(self, node, state, reason=None):
        self.run("scontrol", "update", f"nodename={node}", f"state={state}", *([f"reason={reason}"] if reason else []))

    def node(self, name):
        """The state's flags, and the reason without its user and time."""
        text = self.run("scontrol", "show", "node", name)
        reason = re.search(r"^   Reason=(.*) \[\w+@.*\]$", text, re.MULTILINE)
        return set(re.search(r" State=(\S+)", text)[1].split("+")), reason and reason[1]

    def reservations(self):
        return re.findall(r"^ReservationName=(.*) StartTime=", self.run("scontrol", "show", "res"), re.MULTILINE)

    def submit(self, node, command="sleep 600"):
        return self.run("sbatch", "--parsable", "-w", node, "-o", "/dev/null", "--wrap", command).strip()

    def job_state(self, job):
        return self.run("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").strip()

    def reset(self):
        self.run("scancel", "--user=root")
        wait_for(lambda: not self.run("squeue", "-h"), "the jobs to end")
        for name in self.reservations():
            self.run("scontrol", "delete", f"ReservationName={name}")
        for node in self.nodes:
            self.run("scontrol", "update", f"nodename={node}", "state=resume", check=False)
        # A resumed node is NOT_RESPONDING until its next ping, which would change its flags in mid-test.
        self.wait_until_idle()

    def wait_until_idle(self):
        wait_for(lambda: self.run("sinfo", "-h", "-o", "%t").split() == ["idle"], "every node to be idle", 120, 0.1)

    @contextmanager
    def frozen(self):
        children = Path(f"/proc/{self.init}/task/{self.init}/children").read_text().split()
        (controller,) = (int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "slurmctld\n")
        os.kill(controller, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(controller, signal.SIGCONT)


@contextmanager
def running_slurm(count=4, settings=""):
    """While it runs, the calling thread is inside the cluster's network."""
    with tempfile.TemporaryDirectory(prefix="slurm-") as home, private_network():
        slurm = Slurm(home, count)
        slurm.home.chmod(0o755)
        Path(slurm.conf).write_text(_CONFIGURATION.format(home=home, count=count, last_port=17000 + count) + settings)
        plugin = "cgroup/v1" if " 22." in slurm.run("sinfo", "-V") else "disabled"
        (slurm.home / "cgroup.conf").write_text(f"CgroupPlugin={plugin}\n")
        slurm.run("mungekey", "--create", "--keyfile=munge.key")
        namespaces = ["unshare", "--mount-proc", "--uts", "--pid", "--fork", "--kill-child"]
        with open(slurm.home / "daemons.log", "w") as log:
            process = subprocess.Popen(
                [*namespaces, "sh", "-c", _START, "sh", *slurm.nodes], env=slurm.env, cwd=home, stdout=log, stderr=log
            )
        try:
            wait_for(lambda: "UP" in slurm.run("scontrol", "ping", check=False), "slurmctld")
            slurm.wait_until_idle()
            slurm.init = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
            yield slurm
        finally:
            # unshare ends only when every process in the namespace has.
            os.kill(slurm.init or process.pid, signal.SIGKILL)
            process.wait()
