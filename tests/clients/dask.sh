# dask-jobqueue computes its requests from attributes of its own, and names files after one.
cat >worker.sh <<'END'
#!/usr/bin/env condor_submit
MY.DaskWorkerName = "htcondor--$F(MY.JobId)--"
batch_name = HTCondorCluster-0
RequestCpus = MY.DaskWorkerCores
RequestMemory = floor(MY.DaskWorkerMemory / 1048576)
RequestDisk = floor(MY.DaskWorkerDisk / 1024)
MY.JobId = "$(ClusterId).$(ProcId)"
MY.DaskWorkerCores = 1
MY.DaskWorkerMemory = 500000000
MY.DaskWorkerDisk = 100000000
LogDirectory = .
Output = $(LogDirectory)/worker-$F(MY.JobId).out
Log = $(LogDirectory)/worker-$(ClusterId).log
Stream_Output = True
Arguments = "-c 'echo ""a b""'"
Executable = /bin/sh
Queue
END
submit worker.sh
await_exit "$id"
cat "worker-$id.0.out"
condor_history "$id" -af DaskWorkerName JobBatchName RequestMemory RequestDisk MemoryProvisioned
