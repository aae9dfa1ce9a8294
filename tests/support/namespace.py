"""A network of the tests' own, for servers that listen on every address. Needs root."""

import ctypes
import subprocess
from contextlib import contextmanager

_NETWORK = 0x40000000


def _libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function} failed")


@contextmanager
def private_network():
    """This thread, and the threads and programs that it starts, see only a new loopback interface."""
    with open("/proc/thread-self/ns/net") as outside:
        _libc("unshare", _NETWORK)
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            # Without a second address, getaddrinfo tells Slurm 22.05 that there is no IPv4.
            subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
            yield
        finally:
            _libc("setns", outside.fileno(), _NETWORK)
