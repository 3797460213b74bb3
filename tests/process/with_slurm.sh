#!/usr/bin/env bash
# Runs a command beside a one-node Slurm cluster that lives in the current folder.
# It needs root, in network and process namespaces of its own: the daemons end with it.
set -euo pipefail
folder=$PWD
chmod 755 .
ip link set lo up
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

mkdir state spool
mungekey --create --keyfile munge.key
munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munge.pid" \
    --log-file="$folder/munge.log" --seed-file="$folder/munge.seed"
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.2)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=400
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
$(slurmd -C | head -n 1) NodeAddr=127.0.0.2
PartitionName=all Nodes=ALL Default=YES
END
slurmctld
slurmd
for _ in $(seq 150); do
    [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ] && break
    sleep 0.2
done
"$@" || {
    tail -n 20 slurmctld.log slurmd.log >&2
    exit 1
}
