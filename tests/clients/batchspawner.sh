# JupyterHub's batchspawner pipes in its job, and finds the server's host after the @ of RemoteHost.
mkdir home
submit <<END
Executable = /bin/sh
RequestMemory = 256M
RequestCpus = 1
Arguments = "-c 'exec sh -c ''pwd; echo ""started""; exec $PWD/gated'''"
Remote_Initialdir = $PWD/home
Output = $PWD/home/.jupyterhub.condor.out
Error = $PWD/home/.jupyterhub.condor.err
ShouldTransferFiles = False
GetEnv = True
Queue
END
await "$id" 2
until grep -qs started home/.jupyterhub.condor.out; do sleep 0.1; done
cat home/.jupyterhub.condor.out
query() { condor_q "$id" -format "%s, " JobStatus -format "%s" RemoteHost -format "\n" True; }
show query | sed 's/^2, slot[0-9_]*@.*/2, SLOT@HOST/'
show condor_rm "$id"
await_exit "$id"
show query
