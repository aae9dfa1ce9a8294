"""Plays `pvesh` and `ha-manager` on a simulated node. It runs as a script, with the standard library alone.

Arguments: PORT CA_PATH PASSWORD NODE PROGRAM, then the program's own.
"""

from __future__ import annotations

import http.client
import json
import ssl
import sys
import time
from typing import Any
from urllib.parse import quote, urlencode

_METHODS = {"get": "GET", "create": "POST", "set": "PUT", "delete": "DELETE"}


class Failed(Exception):
    pass


class Node:
    def __init__(self, port: str, ca_path: str, password: str, name: str) -> None:
        self._port = int(port)
        self._context = ssl.create_default_context(cafile=ca_path)
        self._headers = {"Authorization": f"SimulatorRoot={password}", "X-Simulator-Node": name}

    def call(self, method: str, path: str, params: dict[str, Any]) -> Any:
        connection = http.client.HTTPSConnection("127.0.0.1", self._port, timeout=30, context=self._context)
        connection.request(method, f"/api2/json/{quote(path.lstrip('/'))}?{urlencode(params)}", headers=self._headers)
        response = connection.getresponse()
        body = json.loads(response.read() or "{}")
        if response.status != 200:
            details = "".join(f"\n{name}: {text}" for name, text in body.get("errors", {}).items())
            raise Failed(f"400 {response.reason}{details}" if details else response.reason)
        return body["data"]

    def pvesh(self, arguments: list[str]) -> None:
        if len(arguments) < 2 or arguments[0] not in _METHODS:
            raise Failed("USAGE: pvesh get|create|set|delete <api_path> [OPTIONS]")
        params, words = {}, iter(arguments[2:])
        for word in words:
            name, equals, value = word.lstrip("-").partition("=")
            params[name] = value if equals else next(words, "1")
        style = params.pop("output-format", "text")
        data = self.call(_METHODS[arguments[0]], arguments[1], params)
        if isinstance(data, str) and data.startswith("UPID:"):
            self._wait_for(data)
        if style.startswith("json"):
            print(json.dumps(data, indent=3 if style == "json-pretty" else None))
        elif data is not None:
            # Real pvesh draws a table, which no caller should parse either.
            print(f"│ {data} │")

    def _wait_for(self, upid: str) -> None:
        path = f"/nodes/{upid.split(':')[1]}/tasks/{upid}/status"
        while (task := self.call("GET", path, {}))["status"] == "running":
            time.sleep(0.05)
        if not task["exitstatus"].startswith(("OK", "WARNINGS")):
            raise Failed(task["exitstatus"])

    def ha_manager(self, arguments: list[str]) -> None:
        if arguments == ["status"]:
            for row in self.call("GET", "/cluster/ha/status/current", {}):
                print(row["type"], row["status"])
        elif arguments[:-1] in [["crm-command", "node-maintenance", verb] for verb in ("enable", "disable")]:
            self.call("POST", "/simulator/maintenance", {"name": arguments[3], "enable": int(arguments[2] == "enable")})
        else:
            raise Failed("USAGE: ha-manager status | crm-command node-maintenance enable|disable <node>")


def main(arguments: list[str]) -> int:
    try:
        node = Node(*arguments[:4])
        (node.pvesh if arguments[4] == "pvesh" else node.ha_manager)(arguments[5:])
    except Failed as error:
        print(error, file=sys.stderr)
        return 255
    except (OSError, http.client.HTTPException):
        print("ipcc_send_rec[1] failed: Connection refused", file=sys.stderr)
        return 111
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
