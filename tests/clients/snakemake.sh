# Snakemake's generic cluster profiles give the job on the command line, and ask for its end by -format.
printf '#!/bin/sh\nexit 1\n' >jobscript.sh
chmod +x jobscript.sh
submit -terse -batch-name rule_a executable=jobscript.sh request_memory=100 log=job.log getenv=True \
    max_retries=1 -append 'output = job.out' -file /dev/null -queue 1
show condor_wait -wait 100 job.log "$id.0"
await_exit "$id"
show condor_q "$id" -format '%d\n' JobStatus
show condor_history "$id" -match 1 -format '%d ' JobStatus -format '%d ' ExitCode -format '%d\n' NumJobCompletions
show condor_history -userlog job.log -af JobStatus ExitCode
