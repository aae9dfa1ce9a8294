"""The built-in tasks of rolling maintenance, on a real Debian host that stands in for a simulated node."""

import json

from support.playbook import run_playbook
from support.simulator import assert_safe, cluster, serve, vm

# Version 1 is installed. Version 2 needs a new package, which a plain upgrade would not bring.
PACKAGES = r"""
set -e
mkdir -p /srv/packages && cd /srv/packages
build() {
  control=/tmp/$1-$2/DEBIAN/control file=$1-$2.deb
  printf "Package: $1\nVersion: $2\nArchitecture: all\nDescription: test\n$3" | install -D /dev/stdin $control
  dpkg-deb -Znone --build /tmp/$1-$2 $file
  cat $control >>Packages
  printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' $file $(stat -c %s $file) "$(sha256sum $file)" >>Packages
}
build manager 1
build manager 2 'Depends: helper\n'
build helper 1
dpkg -i manager-1.deb
rm -rf /var/lib/apt/lists/*
echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
"""
STATE = "cat /proc/sys/kernel/random/boot_id; dpkg-query -W -f '${Version}' manager"


def test_the_node_is_upgraded_and_rebooted_while_it_is_empty(guest, tmp_path):
    guest.run(PACKAGES)
    boot, version = guest.run(STATE).split()
    host = json.loads(guest.inventory.read_text())["all"]["hosts"]["guest"]
    (tmp_path / "nodes.json").write_text(json.dumps({"all": {"hosts": {"A": host}}}))
    settings = {"tasks": "upgrade", "nodes": "A", "stand_ins": True, "stable_for": 0}

    with serve(cluster(vm(100, "A"))) as sim:
        status = [entry | {"local": int(entry["name"] == "A")} for entry in sim.api.get("/cluster/status")]
        guest.write("/srv/pvesh/cluster/status", json.dumps(status))
        guest.write("/srv/pvesh/nodes", json.dumps(sim.api.get("/nodes")))
        guest.write("/usr/bin/pvesh", '#!/bin/sh\ncat "/srv/pvesh$2"; echo\n', mode="755")
        run = run_playbook(
            "evenkeel.cluster.rolling_maintenance",
            "--inventory=nodes.json",
            cwd=tmp_path,
            env=sim.env,
            variables={f"rolling_maintenance_{name}": value for name, value in settings.items()},
            timeout=900,
        )

        assert run.status == 0, run.output
        assert [move.target == "A" for move in sim.migrations] == [False, True]
        assert_safe(sim)
    boot_after, version_after = guest.run(STATE).split()
    assert (version, version_after) == ("1", "2") and boot_after != boot
