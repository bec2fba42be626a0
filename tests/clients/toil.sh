# Toil's job, as it gives it to the Python bindings, and the questions that it then asks.
cat >job.sub <<'END'
executable = /bin/sh
transfer_executable = False
arguments = "-c 'echo ''$A''; echo ""$A""; exit 2'"
environment = "A='it''s ""so""'"
getenv = True
should_transfer_files = Yes
output = toil.$(cluster).out
request_cpus = 1
request_memory = 195312.500KB
request_disk = 976.562KB
leave_in_queue = (JobStatus == 4)
+IsToilJob = True
+ToilJobKilled = False
queue
END
submit job.sub
await "$id" 4
cat "toil.$id.out"
show condor_qedit -constraint "(ClusterId == $id)" ToilJobKilled True
show condor_q -constraint "(ClusterId == $id) && (IsToilJob)" -af JobStatus ToilJobKilled ExitCode RequestMemory RequestDisk
show condor_rm -constraint "ClusterId == $id"
await_exit "$id"
