"""Which jobs start, and when."""


def test_slots_are_packed_by_cpus_and_by_memory(pool):
    pool.configure(NUM_CPUS=3, MEMORY=1024)
    wide = pool.submit("mark:wide wait:one", request_cpus=2, queue=2)
    pool.reaches(wide, "JobStatus == 2")
    assert pool.values(wide[:-2], "RemoteHost =!= undefined") == ["true", "false"]
    pool.open("one")
    pool.marked("wide", 2)

    deep = pool.submit("mark:deep wait:two", request_memory=400, queue=3)
    pool.reaches(deep[:-1] + "1", "JobStatus == 2")
    assert pool.values(deep[:-2], "MemoryProvisioned") == ["512", "512", "undefined"]


def test_a_request_may_depend_on_the_machine(pool):
    job = pool.submit("exit:0", request_cpus="TotalSlotCpus", request_memory="TARGET.Memory / 2")
    assert pool.result(job, "CpusProvisioned", "MemoryProvisioned") == "4 1024"


def test_priority_comes_before_age(pool):
    pool.configure(NUM_CPUS=1)
    pool.submit("mark:first wait:gate")
    pool.marked("first")
    pool.submit("mark:$(name)", priority="$(rank)", request_memory="$(mb)",
                queue="name, rank, mb from (\nlow -1 128\nold 0 256\nnew 0 128\nhigh 5 128\n)")
    pool.open("gate")
    pool.marked("low")
    assert pool.marks() == ["first", "high", "old", "new", "low"]


def test_small_jobs_use_the_room_but_do_not_starve_a_large_one(pool):
    pool.configure(NUM_CPUS=2)
    pool.submit("mark:blocker wait:gate")
    pool.marked("blocker")
    pool.submit("mark:large", request_cpus=2)
    pool.submit("mark:small", queue=12)
    pool.marked("small", 4)
    pool.open("gate")
    pool.marked("small", 12)
    assert pool.marks().index("large") == 5


def test_small_jobs_that_cannot_delay_a_large_one_all_pass_it(pool):
    pool.configure(MEMORY=1024)
    pool.submit("wait:never", request_memory=512)
    large = pool.submit("exit:0", request_memory=640)
    pool.submit("mark:small", queue=12)
    pool.marked("small", 12)
    assert pool.values(large, "JobStatus") == ["1"]


def test_start_and_requirements_both_bind_and_reconfig_frees(pool):
    pool.configure(START='TARGET.Team =?= "blue" && IsOpen', STARTD_ATTRS="IsOpen", IsOpen="true")
    waiting = pool.submit("exit:0")
    assert pool.result(pool.submit("exit:0", '+Team = "blue"', requirements="IsOpen"), "ExitCode") == "0"
    assert pool.values(waiting, "JobStatus") == ["1"]
    pool.configure()
    pool.plimsoll("reconfig")
    assert pool.result(waiting, "ExitCode") == "0"


def test_a_new_service_looks_again_at_jobs_that_the_old_config_kept_waiting(pool):
    job = pool.submit("exit:0", request_memory="3 GB")
    pool.plimsoll("off")
    pool.configure(MEMORY=4096)
    pool.plimsoll("status")
    assert pool.result(job, "ExitCode") == "0"


def test_a_request_that_cannot_be_met_is_named_and_blocks_nobody(pool):
    done = pool.plimsoll("submit", "-", input=pool.describe("exit:0", request_memory="3 GB"))
    assert "can never start" in done.stderr
    assert pool.result(pool.submit("exit:0"), "ExitCode") == "0"
    assert "can never start" in pool.plimsoll("qedit", "1", "RequestMemory", "4GB").stderr
    pool.plimsoll("qedit", "1", "RequestMemory", "1GB")
    assert pool.result("1.0", "MemoryProvisioned") == "1024"


def test_resources_are_counted_and_assigned(pool):
    pool.configure(MACHINE_RESOURCE_GPUs="CUDA0, CUDA1, CUDA2", MACHINE_RESOURCE_Licences=1)
    pool.submit("mark:gpu wait:gate", request_gpus="$(n)", queue="n in (2 1 1)")
    pool.submit("mark:licence wait:gate", request_licences=1, queue=2)
    pool.marked("gpu", 2)
    pool.marked("licence")
    assert pool.values("1", "AssignedGPUs") == ["CUDA0,CUDA1", "CUDA2", "undefined"]
    assert pool.values("2", "LicencesProvisioned") == ["1", "undefined"]
    pool.open("gate")
    pool.plimsoll("wait", "jobs.log")


def test_jobs_enter_the_queue_as_max_idle_and_max_materialize_allow(pool):
    pool.configure(NUM_CPUS=1)
    pool.submit("mark:a wait:gate", max_idle=2, queue=600)
    pool.submit("exit:0", max_materialize=3, queue=5)
    pool.marked("a")
    pool.reaches("1.2", "JobStatus == 1")
    assert pool.values("-all", "ClusterId", "ProcId") == ["1 0", "1 1", "1 2", "2 0", "2 1", "2 2"]
    pool.plimsoll("rm", "1")
    assert pool.result("2.4", "ExitCode") == "0"
    assert pool.values("1", "ProcId") == []


def test_a_submit_requirement_caps_requests(pool):
    pool.configure(SUBMIT_REQUIREMENT_NAMES="Cap", SUBMIT_REQUIREMENT_Cap="RequestMemory <= 256",
                   SUBMIT_REQUIREMENT_Cap_REASON='"ask for less"')
    text = pool.describe("exit:0", request_memory="$(mb)", queue="mb in (128 512)")
    assert "ask for less" in pool.plimsoll("submit", "-", input=text, status=1).stderr
    assert pool.values("-all", "ProcId") == []


def test_start_local_universe_limits_the_jobs_that_take_no_slot(pool):
    pool.configure(START_LOCAL_UNIVERSE="$(START_LOCAL_UNIVERSE) && TotalLocalJobsRunning < 2",
                   START_SCHEDULER_UNIVERSE="TotalJobAds < 100")
    pool.submit("mark:began wait:gate", universe="local", queue=3)
    pool.marked("began", 2)
    assert pool.result(pool.submit("", universe="scheduler"), "ExitCode") == "0"
    assert pool.values(1, "JobStatus") == ["2", "2", "1"]
    assert "START_LOCAL_UNIVERSE" in pool.plimsoll("why", "1.2").stdout
    pool.open("gate")
    assert pool.result("1.2", "ExitCode") == "0"
