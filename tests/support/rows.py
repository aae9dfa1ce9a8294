"""Rows of /cluster/resources, with sizes in GiB."""

GIB = 2**30


def node_row(name, used=2, size=64, **more):
    figures = {"mem": int(used * GIB), "maxmem": size * GIB, "maxcpu": 16, "cpu": 0.0, "uptime": 10**6}
    return {"id": f"node/{name}", "type": "node", "node": name, "status": "online", **figures, **more}


def guest_row(vmid, node, used=4, size=None, type="qemu", **more):
    figures = {"mem": int(used * GIB), "maxmem": int((size or used) * GIB), "maxcpu": 4, "cpu": 0.0, "uptime": 10**6}
    row = {"id": f"{type}/{vmid}", "type": type, "vmid": vmid, "name": f"g{vmid}", "node": node, "status": "running"}
    return {**row, **figures, **more}
