# Nipype and other writers of DAGs make the manager's submit file first, and submit it themselves.
cat >node.submit <<'END'
universe = vanilla
notification = Never
executable = /bin/sh
arguments = "-c 'echo $(word)'"
output = $(word).out
log = $(word).log
getenv = True
queue
END
printf 'JOB 0 node.submit\nVARS 0 word="a"\nJOB 1 node.submit\nVARS 1 word="b"\nPARENT 0 CHILD 1\n' >flow.dag
show condor_submit_dag -no_submit -update_submit -notification Never -maxpre 1 -maxpost 20 -maxidle 1000 flow.dag | tail -1
submit -append '+pegasus_wf_uuid = "b1f3"' flow.dag.condor.sub
show condor_wait flow.dag.dagman.log
await_exit "$id"
cat a.out b.out
condor_history "$id" -af ExitCode DAG_NodesDone DAG_NodesFailed pegasus_wf_uuid
condor_history -constraint "DAGManJobId == $id" -af DAGNodeName ExitCode | sort
