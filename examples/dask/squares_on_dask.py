"""Sums squares on two Dask workers, each of which is a job."""
# mypy: ignore-errors
from dask_jobqueue import HTCondorCluster
from distributed import Client

with HTCondorCluster(cores=1, memory="500 MB", disk="100 MB", log_directory="logs",
                     scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
                     worker_extra_args=["--host", "127.0.0.1"]) as cluster, Client(cluster) as client:
    cluster.scale(jobs=2)
    client.wait_for_workers(2)
    print(sum(client.gather(client.map(lambda n: n * n, range(100)))))
