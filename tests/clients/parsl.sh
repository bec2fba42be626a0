# Parsl leaves some values empty, keeps its jobs in the queue, and removes each twice.
echo "echo \$JOBNAME; exec $PWD/gated" >block.script
cat >block.submit <<END
universe = vanilla
should_transfer_files = YES
when_to_transfer_output = ON_EXIT_OR_EVICT
Transfer_Executable = false
transfer_input_files = $PWD/block.script
machine_count = 1
output = $PWD/block.stdout
executable = /bin/bash
arguments = block.script
requirements =
+projectname =
leave_in_queue = TRUE
environment = "JOBNAME='parsl.block-0'"
RequestMemory = 204.8
RequestCpus = 1
queue
END
submit block.submit
await "$id" 2
show condor_q "$id.0" -af:jr JobStatus
condor_q "$id" -af:r RequestMemory projectname
show condor_rm "$id.0"
await "$id" 3
show condor_q "$id.0" -af:jr JobStatus
show condor_rm -forcex "$id.0" | tail -1
await_exit "$id"

touch gate
submit block.submit
await "$id" 4
cat block.stdout
show condor_q "$id.0" -af:jr JobStatus
show condor_rm "$id.0"
show condor_rm -forcex "$id.0" | tail -1
await_exit "$id"

# The second removal comes while the job is still stopping.
rm gate
submit block.submit
await "$id" 2
condor_rm "$id.0" >said
show condor_rm -forcex "$id.0" | tail -1
await_exit "$id"
