"""JOB_TRANSFORM_*: the pool applies them as a schedd does, and `preview` and `why` see the same."""
import json

import pytest

JOB = "executable = /bin/true\nhold = true\nrequest_memory = 100\n+Twice = RequestMemory * 2\n"
AD = ('ClusterId = 7\nProcId = 0\nOwner = "ann"\nJobStatus = 2\nJobUniverse = 5\nRequestMemory = 100\n'
      "JobCurrentStartDate = 1000\nServerTime = 4000\n")
USAGE = "MemoryUsage = 300\nResidentSetSize = 307200\n"


def config_of(*bodies):
    return "".join(f"JOB_TRANSFORM_NAMES = $(JOB_TRANSFORM_NAMES) T{number}\n"
                   f"JOB_TRANSFORM_T{number} @=end\n{body}\n@end\n" for number, body in enumerate(bodies))


def submit(plimsoll, config, job=JOB + "queue\n", status=0):
    plimsoll.config.write_text(plimsoll.config.read_text() + config)
    return plimsoll("submit", plimsoll.write("job.sub", job), status=status)


def test_each_statement_does_what_it_does_in_a_schedd(plimsoll):
    submit(plimsoll, "FLOOR = 64\n" + config_of(
        "factor = 3\nEVALMACRO size RequestMemory * $(factor)\nSET A $(size) + $(FLOOR)\nDEFAULT RequestMemory 1\n"
        'DEFAULT B = "$(MY.Cmd)"\nCOPY /^Request(Mem.*)/ Asked\\1\nRENAME Twice Double\nEVALSET C Double + 1',
        "REQUIREMENTS C > 500\nSET A 0",
        "if defined MY.Twice\n SET D 1\nelif RequestMemory > 50\n SET D $(size)\nendif\nDELETE Double",
        "[ Requirements = TARGET.D == 300; eval_set_F = E + 1; set_E = 5; copy_D = \"G\" ]"))
    assert plimsoll("q", "-af", *"A RequestMemory B AskedMemory Twice Double C D E F G".split()).stdout == (
        "364 100 /bin/true 100 undefined undefined 201 300 5 6 300\n")


def test_each_job_is_transformed_before_the_submit_requirements_judge_it(plimsoll):
    submit(plimsoll, config_of("EVALSET RequestMemory min({RequestMemory, 200})") +
           "SUBMIT_REQUIREMENT_NAMES = Small\nSUBMIT_REQUIREMENT_Small = RequestMemory <= 200\n",
           "executable = /bin/true\nhold = true\nrequest_memory = $(size)\nqueue size in (100, 900)\n")
    assert plimsoll("q", "-af", "RequestMemory").stdout == "100\n200\n"
    assert "RequestMemory was 900, and is now 200" in plimsoll("why", "1.1").stdout


def test_a_request_that_the_site_gives_is_not_sized_again_or_transformed_twice(plimsoll):
    config = config_of("EVALSET RequestMemory RequestMemory * 2")
    submit(plimsoll, config, "executable = /bin/true\nhold = true\nqueue\n")
    assert plimsoll("q", "-af", "RequestMemory", "PlimsollAutoMemory").stdout == "256 false\n"
    [change] = json.loads(plimsoll("preview", plimsoll.write("new.conf", config), "--json").stdout)["transformed"]
    assert (change["before"], change["after"]) == ("128", "256")


def test_a_step_that_cannot_be_done_is_passed_over_with_a_warning(plimsoll):
    done = submit(plimsoll, config_of('SET Owner "other"\nSET A (1\nSET B 2', "REQUIREMENTS (\nSET B 3"))
    assert all(words in done.stderr for words in ("does not set Owner", "does not set A", "T1 is ignored"))
    assert plimsoll("q", "-af", "B", 'Owner == "other"').stdout == "2 false\n"


@pytest.mark.parametrize("body", ["SET A", "RequestMemory 5", "if Absent > 1\nendif", "error : ask us first"])
def test_a_transform_that_fails_refuses_the_job(plimsoll, body):
    assert "JOB_TRANSFORM_T0 cannot be applied" in submit(plimsoll, config_of(body), status=1).stderr
    assert plimsoll("q", "-af", "ProcId").stdout == ""


def test_a_rule_that_a_transform_gives_is_the_sites(plimsoll):
    policy = plimsoll.write("site.conf", config_of("SET PeriodicHold MemoryUsage > 2 * RequestMemory"))
    jobs = plimsoll.write("ads", AD + USAGE + "PeriodicRemove = true\n")
    [hit] = json.loads(plimsoll("preview", policy, "--jobs", jobs, "--json").stdout)["actions"]
    assert (hit["action"], hit["rule"]) == ("hold", "PeriodicHold")
    assert "PeriodicHold is true" in plimsoll("why", "7.0", "--jobs", jobs, "--config", policy).stdout


def test_jobs_with_no_reading_are_counted(plimsoll):
    policy = plimsoll.write("site.conf", "SYSTEM_PERIODIC_HOLD = MemoryUsage > 5 * RequestMemory\n")
    jobs = plimsoll.write("ads", AD + "\n" + AD.replace("= 7", "= 8") + USAGE)
    assert "1 job had no usage reading" in plimsoll("preview", policy, "--jobs", jobs).stdout
    assert json.loads(plimsoll("preview", policy, "--jobs", jobs, "--json").stdout)["without_reading"] == 1
    assert "no usage reading" in plimsoll("why", "7.0", "--jobs", jobs, "--config", policy).stdout


def test_why_offers_a_restarted_job_no_release_and_blames_nobody(plimsoll):
    policy = plimsoll.write("site.conf", "SYSTEM_PERIODIC_HOLD = MemoryUsage > 2 * RequestMemory\n")
    restarted = AD.replace("JobStatus = 2", "JobStatus = 1") + (
        'LastJobStatus = 2\nVacateReason = "Over its limit. To run it with more: plimsoll release 7.0 --memory 1GB"\n')
    for usage in (USAGE, USAGE.replace("30", "1")):
        shown = plimsoll("why", "7.0", "--jobs", plimsoll.write("ads", restarted + usage), "--config", policy).stdout
        past = shown.split("The rules, now")[0]
        assert "Over its limit." in past and not any(word in past for word in ("release", "holds", "person"))
