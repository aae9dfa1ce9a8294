"""Find the API server and the credentials in a kubeconfig. No message quotes the file, which holds secrets."""

from __future__ import annotations

import base64
import json
import os
import re
import site
import ssl
import sys
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

from .._yaml import YamlError, load_documents
from .platform import Deadline, run_tool
from .record import HoldError

MAX_SIZE = 8 * 2**20
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Endpoint:
    def __init__(self, cluster: dict[str, Any], user: dict[str, Any]) -> None:
        url = urlsplit(cluster["server"])
        if url.scheme not in ("http", "https") or not url.hostname:
            raise HoldError("its server is not an http or https address")
        if unsupported := [key for key in ("proxy-url", "auth-provider", "username", "as") if key in {*cluster, *user}]:
            raise HoldError(f"{unsupported[0]} is not supported")
        self.host: str = url.hostname
        self.port: int = url.port or (443 if url.scheme == "https" else 80)
        self.prefix: str = url.path.rstrip("/")
        self.server_name: str = cluster.get("tls-server-name") or self.host
        # Like kubectl, send no credentials in the clear.
        self.tls = _tls_context(cluster, user) if url.scheme == "https" else None
        self.token = _token(user) if self.tls else ""


def load_endpoint(kubeconfig: str | None, context: str | None, deadline: Deadline) -> Endpoint:
    source = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [os.path.expanduser(path) for path in source.split(os.pathsep) if path]
    try:
        # In a list of files, kubectl passes over those that are missing, and the first to name a thing wins.
        files = [(path, _read(path, deadline)) for path in [each for each in paths if os.path.exists(each)] or paths]
        name = context or next(filter(None, (config.get("current-context") for _path, config in files)), None)
        if not name:
            raise HoldError("it has no current context, so set the option context")
        chosen = _entry(files, "context", name)
        user = _entry(files, "user", chosen["user"]) if chosen.get("user") else {}
        if user.get("exec"):
            user.update(_run_plugin(user["exec"], deadline))
        return Endpoint(_entry(files, "cluster", chosen["cluster"]), user)
    except HoldError as error:
        problem = str(error).rstrip(".")
    except ssl.SSLError:
        problem = "a certificate or key in it cannot be used"
    except OSError as error:
        problem = f"cannot read {error.filename}: {error.strerror}"
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        problem = "it is not a well-formed kubeconfig"
    raise HoldError(f"kubeconfig {source}: {problem}.")


def _read(path: str, deadline: Deadline) -> Any:
    with open(path, "rb") as file:
        content = file.read(MAX_SIZE + 1)
    if len(content) > MAX_SIZE:
        raise HoldError(f"it is larger than {MAX_SIZE >> 20} MiB")
    try:
        return json.loads(content)
    except (RecursionError, ValueError):
        return _read_yaml(path, content, deadline)


def _read_yaml(path: str, content: bytes, deadline: Deadline) -> Any:
    """A managed host is sure to have only the standard library, but one with a kubeconfig mostly has kubectl."""
    if sys.flags.no_site:
        site.main()  # The agent starts without the site's packages.
    try:
        # Like kubectl, read only the first.
        return next(iter(load_documents(content)), {})
    except YamlError as error:
        raise HoldError(f"it {error}") from None
    except ImportError:
        return _ask_kubectl(path, deadline)


def _ask_kubectl(path: str, deadline: Deadline) -> Any:
    view = ["kubectl", "config", "view", "--raw", "--output=json", f"--kubeconfig={path}"]
    try:
        return json.loads(run_tool(view, deadline, dict(os.environ)).output)
    except HoldError:
        raise HoldError("reading YAML needs PyYAML or kubectl on this host; JSON needs neither") from None


def _entry(files: list[tuple[str, Any]], kind: str, name: str) -> dict[str, Any]:
    for path, config in files:
        for item in config.get(f"{kind}s") or []:
            if str(item["name"]) == str(name):
                entry = {key: value for key, value in item[kind].items() if value}
                folder = os.path.dirname(os.path.abspath(path))
                if "/" in entry.get("exec", {}).get("command", ""):
                    entry["exec"]["command"] = os.path.join(folder, entry["exec"]["command"])
                return {**entry, **{key: os.path.join(folder, entry[key]) for key in _FILE_KEYS if key in entry}}
    raise HoldError(f"it has no {kind} {name!r}")


def _run_plugin(plugin: dict[str, Any], deadline: Deadline) -> dict[str, Any]:
    """Ask a credential plugin, such as a cloud's, for the user's entries."""
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": {"interactive": False}}
    env = {item["name"]: item["value"] for item in plugin.get("env") or []}
    argv = [plugin["command"], *map(str, plugin.get("args") or [])]
    done = run_tool(argv, deadline, {**os.environ, **env, "KUBERNETES_EXEC_INFO": json.dumps(request)})
    if done.status:
        raise HoldError(f"its credential plugin {argv[0]} ended with status {done.status}")
    status = json.loads(done.output)["status"]
    pems = {
        "client-certificate-data": status.get("clientCertificateData"),
        "client-key-data": status.get("clientKeyData"),
    }
    return {"token": status.get("token"), **{key: base64.b64encode(pem.encode()) for key, pem in pems.items() if pem}}


def _token(user: dict[str, Any]) -> str:
    token = (_content(user, "tokenFile") or b"").decode("utf-8-sig").strip() or (user.get("token") or "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise HoldError("its token holds a space or a character outside ASCII")
    return token


def _content(entry: dict[str, Any], key: str) -> bytes | None:
    if f"{key}-data" in entry:
        return base64.b64decode(entry[f"{key}-data"])
    if key not in entry:
        return None
    with open(entry[key], "rb") as file:
        return file.read(MAX_SIZE)


def _tls_context(cluster: dict[str, Any], user: dict[str, Any]) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if cluster.get("insecure-skip-tls-verify") is True:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    elif authority := _content(cluster, "certificate-authority"):
        tls.load_verify_locations(cadata=authority.decode("utf-8-sig"))
    else:
        tls.load_default_certs()
    if certificate := _content(user, "client-certificate"):
        with ExitStack() as stack:
            key = _content(user, "client-key") or certificate
            tls.load_cert_chain(_as_file(certificate, stack), _as_file(key, stack), password="")
    return tls


def _as_file(content: bytes, stack: ExitStack) -> str:
    """ssl reads keys only from files. A pipe keeps the key off the disk, and works when the disk is full."""
    reading, writing = os.pipe()
    stack.callback(os.close, reading)
    os.set_blocking(writing, False)
    with open(writing, "wb", buffering=0) as pipe:
        pipe.write(content)
    return f"/dev/fd/{reading}"
