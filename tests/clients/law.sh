# law asks for the version, reads the last line of a submission, and looks in the history for what has left.
condor_version | grep -cE '^[$]CondorVersion: [0-9]+[.][0-9]+[.][0-9]+ .+$'
printf '#!/bin/sh\necho made >"made$1"\nexit "$1"\n' >job.sh
chmod +x job.sh
cat >job.jdl <<END
universe = vanilla
executable = job.sh
log = log.txt
output = stdout_\$(law_job_postfix).txt
should_transfer_files = YES
transfer_input_files = job.sh,gated
transfer_output_files = made\$(arguments)
when_to_transfer_output = ON_EXIT
notification = Never
+MaxRuntime = 3600
queue law_job_postfix, arguments from (
    _0To1, 0
    _1To2, 3
)
END
submit job.jdl
await_exit "$id.0"
await_exit "$id.1"
ls made* stdout*
wanted=ClusterId,ProcId,JobStatus,ExitCode,ExitStatus,HoldReason,RemoveReason
show condor_q "$id.0" "$id.1" -long -attributes "$wanted"
show condor_history "$id.1" -long -limit 1 -attributes "$wanted"
condor_history "$id.0" "$id.1" -af:ln ProcId ExitCode HoldReason -limit 2 | sort
show condor_rm "$id.0" "$id.1"
