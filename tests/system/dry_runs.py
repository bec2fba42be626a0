"""The job ads that a dry run of submit makes."""
SCRIPT = "#!/bin/sh\n"


def read_jobs(text):
    """Each job of a dry run, laid over its cluster's first; names are in lower case."""
    jobs, first = [], {}
    for block in filter(None, text.split("\n\n")):
        ad = {name.lower(): value for name, _, value in (line.partition("=") for line in block.split("\n")) if name}
        first = ad if "clusterid" in ad else first
        jobs.append({name: value for name, value in {**first, **ad}.items() if value != "undefined"})
    return jobs


def dry_run(plimsoll, text, *args):
    plimsoll.write("job.sh", SCRIPT)
    plimsoll.write("job.sub", f"executable = job.sh\n{text}\n")
    plimsoll("submit", "-dry-run", "out", "job.sub", *args)
    return read_jobs(plimsoll.read("out"))


def column(jobs, name):
    return [job.get(name.lower()) for job in jobs]
