# Pegasus runs its bookkeeping in the local universe, and finds its jobs by attributes of its own.
cat >node.sub <<END
environment = "PEGASUS_WF_UUID=b1f3 CONDOR_JOBID=\$(cluster).\$(process)"
+pegasus_wf_uuid = "b1f3"
+pegasus_job_class = 6
arguments = "-c 'echo \$CONDOR_JOBID; exec $PWD/gated'"
copy_to_spool = false
executable = /bin/sh
log = $PWD/flow-0.log
notification = NEVER
output = $PWD/node.out
periodic_release = False
periodic_remove = (JobStatus == 5) && ((CurrentTime - EnteredCurrentStatus) > 14400)
priority = 800
stream_error = false
stream_output = false
submit_event_user_notes = pool:local
transfer_executable = false
universe = local
queue
END
submit node.sub
await "$id" 2
condor_q -constraint 'pegasus_wf_uuid == "b1f3"' -json | grep -E '"(JobStatus|JobUniverse|pegasus_job_class)"'
touch gate
await_exit "$id"
cat node.out
grep pool: flow-0.log
