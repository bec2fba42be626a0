# Makeflow and Work Queue end their list of inputs with a comma, and follow the log for themselves.
# With --autosize, they ask for the whole machine.
printf '#!/bin/sh\neval "$@"\n' >condor.sh
chmod +x condor.sh
echo text >in
cat >condor.submit <<'END'
universe = vanilla
executable = condor.sh
arguments = "tr a-z A-Z <in >out; echo ""it''s"" >/dev/null; exit 4 "
transfer_input_files = in, gated,
should_transfer_files = yes
when_to_transfer_output = on_exit
notification = never
copy_to_spool = true
transfer_executable = true
keep_claim_idle = 30
log = condor.logfile
+JobMaxSuspendTime = 0
getenv = true
request_cpus = ifThenElse(1 > TotalSlotCpus, 1, TotalSlotCpus)
request_memory = ifThenElse(1024 > TotalSlotMemory, 1024, TotalSlotMemory)
request_disk = ifThenElse((1024) > TotalSlotDisk, (1024), TotalSlotDisk)
queue
END
submit condor.submit
await_exit "$id"
cat out
grep -A1 '^005 ' condor.logfile | sed 's/) [-0-9/]* [0-9:]* /) TIME /'
condor_history "$id" -af ExitCode CpusProvisioned MemoryProvisioned
