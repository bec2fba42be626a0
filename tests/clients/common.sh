# What each client's script may use. Nothing that they print depends on time or on the host.

# Until job $1, in the queue or the history, has the status $2.
await() {
    until { condor_q "$1" -af JobStatus && condor_history "$1" -af JobStatus; } | grep -qx "$2"; do sleep 0.1; done
}

# Until job $1 has left the queue for the history.
await_exit() {
    until [ -z "$(condor_q "$1" -af ProcId)" ] && [ -n "$(condor_history "$1" -af ProcId)" ]; do sleep 0.1; done
}

# Prints a command, its output and its exit status.
show() {
    printf '$ %s\n' "$*"
    "$@" 2>errors
    echo "[exit $?]"
}

# Shows a submission, and keeps its cluster in $id.
submit() {
    show condor_submit "$@" | tee said
    id=$(sed -nE 's/.*submitted to cluster ([0-9]+).*/\1/p; s/^([0-9]+)\.0 - .*/\1/p' said)
    [ -n "$id" ] || { cat errors && exit 1; }
}

printf '#!/bin/sh\nuntil [ -e %s/gate ]; do sleep 0.1; done\n' "$PWD" >gated
chmod +x gated
