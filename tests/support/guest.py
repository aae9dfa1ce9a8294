"""The test guest: Debian under QEMU, with 8 CPUs (siblings adjacent) in two NUMA nodes, reached by SSH on loopback.

From a shell: tests/system/guest start | ssh COMMAND | stop. EVENKEEL_GUEST names the guest, so several can run.
Each starts from a clean copy of the cached image.
"""

import fcntl
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "system" / "build-image"
ZIP_CACHE = BUILD.with_name("zip_cache.py")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "evenkeel"
IMAGE = CACHE / f"guest-{hashlib.sha256(BUILD.read_bytes()).hexdigest()[:12]}"
PATIENCE = 600
# Without address randomisation, QEMU can reuse its translation of a program from one process to the next.
FASTER = "norandmaps cryptomgr.notests mitigations=off nowatchdog init_on_alloc=0 audit=0 apparmor=0"


def wait_for(condition, what, timeout=PATIENCE, interval=0.5):
    """Return the condition's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(interval)
    return result


def build_image():
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "guest.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (IMAGE / "disk.raw").exists():
            subprocess.run([BUILD, IMAGE], check=True)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Guest:
    def __init__(self, name=None):
        self.folder = CACHE / "run" / (name or os.environ.get("EVENKEEL_GUEST", "default"))
        self.inventory = self.folder / "inventory.json"
        self.ssh_command = ["ssh", "-F", str(self.folder / "ssh_config"), "guest"]

    @property
    def pid(self):
        """QEMU's process id, if this guest is running."""
        try:
            pid = int((self.folder / "pid").read_text())
            return pid if str(self.folder / "pid") in Path(f"/proc/{pid}/cmdline").read_text() else None
        except (OSError, ValueError):
            return None

    def start(self):
        """Boot unless already running, and wait for SSH."""
        if not self.pid:
            build_image()
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            port = free_port()
            self._describe(port)
            self._launch(port)
        wait_for(self._booted, f"the guest to boot; see {self.folder}/console.log")
        install = "mkdir -p $0 && cat >$0/zip_cache.py && echo import zip_cache >$0/zip_cache.pth"
        self.run(f"sh -c '{install}' /usr/lib/python3/dist-packages", input=ZIP_CACHE.read_text())
        return self

    def stop(self):
        if pid := self.pid:
            os.kill(pid, signal.SIGTERM)
            wait_for(lambda: not self.pid, "QEMU to end", interval=0.1)
        shutil.rmtree(self.folder, ignore_errors=True)

    def reboot(self):
        boot_id = "cat /proc/sys/kernel/random/boot_id"
        before = self.run(boot_id)
        self.run("systemctl reboot", check=False)
        wait_for(lambda: self.run(boot_id, check=False) not in ("", before) and self._booted(), "the reboot")

    def run(self, command, input="", check=True):
        """Run a shell command as root in the guest and return its output."""
        done = subprocess.run(
            [*self.ssh_command, command], input=input, capture_output=True, text=True, timeout=PATIENCE
        )
        assert not (check and done.returncode), f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def write(self, path, text, mode="644"):
        self.run(f"install -D -m {mode} /dev/stdin {path}", input=text)

    def _booted(self):
        assert self.pid, f"QEMU ended; see {self.folder}/console.log"
        return self.run("systemctl is-system-running --wait", check=False) in ("running", "degraded")

    def _describe(self, port):
        settings = {
            "HostName": "127.0.0.1",
            "Port": port,
            "User": "root",
            "IdentityFile": IMAGE / "key",
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            "StrictHostKeyChecking": "no",
            "UserKnownHostsFile": "/dev/null",
            "LogLevel": "ERROR",
            "ConnectTimeout": 60,
            "ServerAliveInterval": 20,
            "KexAlgorithms": "curve25519-sha256",
            "ControlMaster": "auto",
            "ControlPath": self.folder / "ssh",
            "ControlPersist": 600,
        }
        (self.folder / "ssh_config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
        host = {
            "ansible_ssh_args": f"-F {self.folder / 'ssh_config'}",
            "ansible_user": "root",
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_pipelining": True,
            "ansible_timeout": 120,
        }
        self.inventory.write_text(json.dumps({"all": {"hosts": {"guest": host}}}))

    def _launch(self, port):
        disk = self.folder / "disk.qcow2"
        subprocess.run(["qemu-img", "create", "-qf", "qcow2", "-F", "raw", "-b", IMAGE / "disk.raw", disk], check=True)
        # Emulation, because nested KVM often starts and then hangs.
        options = [
            ("-machine", "q35"),
            ("-accel", "tcg,thread=multi"),
            ("-cpu", "Nehalem"),
            ("-smp", "8,sockets=2,cores=2,threads=2"),
            ("-m", "3G"),
            ("-object", "memory-backend-ram,id=m0,size=1536M"),
            ("-object", "memory-backend-ram,id=m1,size=1536M"),
            ("-numa", "node,nodeid=0,cpus=0-3,memdev=m0"),
            ("-numa", "node,nodeid=1,cpus=4-7,memdev=m1"),
            ("-kernel", IMAGE / "kernel"),
            ("-initrd", IMAGE / "initrd"),
            ("-append", f"root=/dev/vda rw console=ttyS0 quiet {FASTER}"),
            ("-drive", f"file={disk},if=virtio,cache=unsafe"),
            ("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-10.0.2.15:22"),
            ("-device", "virtio-net-pci,netdev=net"),
            ("-device", "virtio-rng-pci"),
            ("-display", "none"),
            ("-serial", f"file:{self.folder}/console.log"),
            ("-pidfile", self.folder / "pid"),
        ]
        words = [word for option in options for word in option]
        subprocess.run(["qemu-system-x86_64", "-nodefaults", "-daemonize", *words], check=True)


if __name__ == "__main__":
    verb, *rest = sys.argv[1:] or ["help"]
    guest = Guest()
    if verb == "ssh":
        os.execvp("ssh", [*guest.ssh_command, *rest])
    elif verb == "start":
        print(guest.start().inventory)
    elif verb == "stop":
        guest.stop()
    else:
        sys.exit(__doc__)
