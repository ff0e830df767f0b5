"""A real Slurm of one node, on loopback and in a temporary folder."""

import os
import shutil
import socket
import subprocess
import time

import pytest

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=10
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=ordinary Nodes=node Default=YES PriorityTier=1
PartitionName=urgent Nodes=node PriorityTier=2 PreemptMode=OFF
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="session")
def slurm(tmp_path_factory):
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))) or os.geteuid():
        pytest.skip("needs root, and apt-get install slurmctld slurmd slurm-client")
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0]
    (folder / "slurm.conf").write_text(CONFIG.format(host=host, folder=folder, ports=[free_port(), free_port()]))
    (folder / "munge.key").write_bytes(os.urandom(128))
    munge = [
        f"--{name}={folder}/munge.{kind}"
        for name, kind in {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}.items()
    ]
    commands = [["munged", "--foreground", "--force", *munge], ["slurmctld", "-D"], ["slurmd", "-D", "-N", "node"]]
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("w") as log:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        daemons = []
        try:
            for command in commands:
                daemons.append(subprocess.Popen(command, stdout=log, stderr=log))
                time.sleep(1)
            deadline = time.monotonic() + 30
            while (
                "idle"
                not in subprocess.run(["sinfo", "--noheader", "--format=%T"], capture_output=True, text=True).stdout
            ):
                assert time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.5)
            yield folder
        finally:
            subprocess.run(["scancel", "--me"], capture_output=True)
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait(30)
