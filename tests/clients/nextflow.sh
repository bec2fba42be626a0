# Nextflow takes the id from -terse, and the state from the sixth word of each line of -nobatch.
cp gated .command.run
cat >.command.condor <<END
universe = vanilla
executable = .command.run
log = .command.log
getenv = true
request_cpus = 2
machine_count = 1
request_memory = 200 MB
request_disk = 1.5 MB
periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 3600
queue
END
states() {
    condor_q -nobatch | awk -v id="$id.0" 'listing && !NF {exit} listing && $1 == id {print $1, $6} /^ ID / {listing = 1}'
}
submit --terse .command.condor
await "$id" 2
until grep -q '^001 ' .command.log; do sleep 0.1; done
show states
condor_q "$id" -af RequestCpus RequestMemory RequestDisk
show condor_hold "$id.0"
await "$id" 5
show states
show condor_rm "$id.0"
await_exit "$id"
show states
