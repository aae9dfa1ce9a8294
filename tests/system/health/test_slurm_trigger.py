"""The role as Slurm's HealthCheckProgram, on real Slurm."""

from pathlib import Path

from support.guest import wait_for
from support.health import run_role
from support.slurm import running_slurm


def test_slurm_runs_the_agent_and_removal_leaves_its_hold(tmp_path):
    with running_slurm(count=1) as slurm:
        settings = {
            "trigger": "slurm",
            "platform": "slurm",
            "slurm_conf": slurm.conf,
            "node": "n1",
            "interval": "2s",
            "checks": [{"type": "file", "name": "fan", "path": str(tmp_path / "fault"), "state": "absent"}],
        }
        unknown = run_role(tmp_path, **{**settings, "node": "n9"})
        assert "Slurm has no node or host 'n9'" in unknown.output
        assert not (tmp_path / "sbin").exists()
        unused = run_role(tmp_path, **settings)
        assert (unused.status, "Slurm does not run it" in unused.output) == (2, True), unused.output

        settings["edit_slurm_conf"] = "true"
        installed = run_role(tmp_path, **settings)
        assert installed.status == 0, installed.output
        assert "changed=0" in run_role(tmp_path, **settings).output
        (tmp_path / "fault").touch()
        wait_for(lambda: any("health held: fan" in name for name in slurm.reservations()), "the hold", timeout=120)

        removed = run_role(tmp_path, **settings, state="absent")
        assert (removed.status, "The hold on slurm stays" in removed.output) == (0, True), removed.output
        assert "HealthCheckProgram" not in Path(slurm.conf).read_text()
        assert "evenkeel-health" not in slurm.run("scontrol", "show", "config")
        assert (len(slurm.reservations()), list((tmp_path / "sbin").iterdir())) == (1, [])
