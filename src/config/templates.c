#include "config/templates.h"

#include "config/vocabulary.h"

#include <stdio.h>

/* clang-format off */
#define DESKTOP_RULES(prefix) \
    prefix "START = (KeyboardIdle > $(StartIdleTime) && \\\n" \
     "  ($(CpuIdle) || (State != \"Unclaimed\" && State != \"Owner\")))\n" \
    prefix "SUSPEND = ($(KeyboardBusy) || ($(CpuBusyTimer) > 120 && $(ActivationTimer) > 90))\n" \
    prefix "WANT_SUSPEND = ($(SmallJob) || $(KeyboardNotBusy) || $(IsVanilla)) && ($(" prefix "SUSPEND))\n" \
    prefix "CONTINUE = ($(CpuIdle) && $(ActivityTimer) > 10 && KeyboardIdle > $(ContinueIdleTime))\n" \
    prefix "PREEMPT = ((Activity == \"Suspended\" && $(ActivityTimer) > $(MaxSuspendTime)) || \\\n" \
     "  (SUSPEND && WANT_SUSPEND == False))\n" \
    prefix "WANT_VACATE = $(ActivationTimer) > 600 || $(IsVanilla)\n" \
    prefix "KILL = False\n"

/* $(1) is the first argument, $(1?) whether it is given, and $(1+) it and all that follow. */
const Template all_templates[] = {
    /*
     * As in HTCondor, these two paste their argument without brackets, so that a config means the
     * same here as on a real pool; `check` reports the cases in which that matters.
     */
    {"POLICY", "PREEMPT_IF",
     "if ! $(1?)\n"
     "  error : PREEMPT_IF takes the name of the macro that holds the condition\n"
     "endif\n"
     "PREEMPT = $($(1)) || $(PREEMPT:false)\n"
     "WANT_SUSPEND = $($(1)) =!= true && $(WANT_SUSPEND:true)\n"
     "MAXJOBRETIREMENTTIME = ifThenElse($($(1)), -1, $(MAXJOBRETIREMENTTIME:0))\n"},
    {"POLICY", "WANT_HOLD_IF",
     "if ! $(3?)\n"
     "  error : WANT_HOLD_IF takes the name of a macro, a subcode and a text\n"
     "endif\n"
     "use POLICY : PREEMPT_IF($(1))\n"
     "WANT_HOLD = (JobUniverse != 1 && $($(1))) || $(WANT_HOLD:false)\n"
     "WANT_HOLD_SUBCODE = ifThenElse($($(1)), $(2), $(WANT_HOLD_SUBCODE:undefined))\n"
     "WANT_HOLD_REASON = ifThenElse($($(1)), \"$(3+)\", $(WANT_HOLD_REASON:undefined))\n"},
    {"POLICY", "PREEMPT_IF_MEMORY_EXCEEDED",
     "MEMORY_EXCEEDED = (JobUniverse != 13 && MemoryUsage =!= undefined && MemoryUsage > Memory)\n"
     "use POLICY : PREEMPT_IF(MEMORY_EXCEEDED)\n"},
    {"POLICY", "HOLD_IF_MEMORY_EXCEEDED",
     "MEMORY_EXCEEDED = (JobUniverse != 13 && MemoryUsage =!= undefined && MemoryUsage > Memory)\n"
     "HOLD_REASON_MEMORY_EXCEEDED = memory usage exceeded request_memory\n"
     "use POLICY : WANT_HOLD_IF(MEMORY_EXCEEDED, $(HOLD_SUBCODE_MEMORY_EXCEEDED:102), \\\n"
     "  $(HOLD_REASON_MEMORY_EXCEEDED))\n"},
    {"POLICY", "PREEMPT_IF_DISK_EXCEEDED",
     "DISK_EXCEEDED = (JobUniverse != 13 && DiskUsage =!= undefined && DiskUsage > Disk)\n"
     "use POLICY : PREEMPT_IF(DISK_EXCEEDED)\n"},
    {"POLICY", "HOLD_IF_DISK_EXCEEDED",
     "DISK_EXCEEDED = (JobUniverse != 13 && DiskUsage =!= undefined && DiskUsage > Disk)\n"
     "HOLD_REASON_DISK_EXCEEDED = disk usage exceeded allocated disk\n"
     "use POLICY : WANT_HOLD_IF(DISK_EXCEEDED, $(HOLD_SUBCODE_DISK_EXCEEDED:104), \\\n"
     "  $(HOLD_REASON_DISK_EXCEEDED))\n"},
    {"POLICY", "PREEMPT_IF_CPUS_EXCEEDED",
     "use POLICY : STARTD_PUBLISH_CpusUsage\n"
     "CPU_EXCEEDED = (CpusUsage > Cpus + 0.8)\n"
     "use POLICY : PREEMPT_IF(CPU_EXCEEDED)\n"},
    {"POLICY", "HOLD_IF_CPUS_EXCEEDED",
     "use POLICY : STARTD_PUBLISH_CpusUsage\n"
     "CPU_EXCEEDED = (CpusUsage > Cpus + 0.8)\n"
     "HOLD_REASON_CPU_EXCEEDED = CPU usage exceeded request_cpus\n"
     "use POLICY : WANT_HOLD_IF(CPU_EXCEEDED, $(HOLD_SUBCODE_CPU_EXCEEDED:101), \\\n"
     "  $(HOLD_REASON_CPU_EXCEEDED))\n"},
    {"POLICY", "PREEMPT_IF_RUNTIME_EXCEEDS",
     "MAX_JOB_RUNTIME = $(1:24*3600)\n"
     "PREEMPT_RUNTIME_EXCEEDS = (JobState == \"Running\") && (time() - JobCurrentStartDate > "
     "$(MAX_JOB_RUNTIME))\n"
     "use POLICY : PREEMPT_IF(PREEMPT_RUNTIME_EXCEEDS)\n"},
    {"POLICY", "HOLD_IF_RUNTIME_EXCEEDS",
     "MAX_JOB_RUNTIME = $(1:24*3600)\n"
     "HOLD_RUNTIME_EXCEEDS = (JobState == \"Running\") && (time() - JobCurrentStartDate > "
     "$(MAX_JOB_RUNTIME))\n"
     "HOLD_REASON_RUNTIME_EXCEEDS = runtime exceeded maximum ($(MAX_JOB_RUNTIME) seconds)\n"
     "use POLICY : WANT_HOLD_IF(HOLD_RUNTIME_EXCEEDS, $(HOLD_SUBCODE_RUNTIME_EXCEEDS:103), \\\n"
     "  $(HOLD_REASON_RUNTIME_EXCEEDS))\n"},
    {"POLICY", "STARTD_PUBLISH_CpusUsage",
     "STARTD_ATTRS = $(STARTD_ATTRS) CpusUsage\n"
     "CpusUsage = ifThenElse(Activity != \"Idle\" && TotalLoadAvg > 0, \\\n"
     "  min({TotalLoadAvg, $(DETECTED_CORES)}) * CondorLoadAvg / TotalLoadAvg, 0)\n"},
    {"POLICY", "LIMIT_JOB_RUNTIMES",
     "MAX_JOB_RUNTIME = $(1:24*3600)\n"
     "PREEMPT = (Activity == \"Busy\") && ($(ActivityTimer) > $(MAX_JOB_RUNTIME))\n"
     "MAXJOBRETIREMENTTIME = $(MAX_JOB_RUNTIME)+120\n"},
    {"POLICY", "ALWAYS_RUN_JOBS",
     "START = True\n"
     "PREEMPT = False\n"
     "WANT_SUSPEND = False\n"
     "SUSPEND = False\n"
     "CONTINUE = True\n"
     "WANT_VACATE = True\n"
     "KILL = False\n"
     "MAXJOBRETIREMENTTIME = 2147483647\n"
     "CLAIM_WORKLIFE = 1200\n"
     "PREEMPTION_REQUIREMENTS = False\n"
     "NEGOTIATOR_CONSIDER_PREEMPTION = False\n"},
    {"POLICY", "DESKTOP",
     "use FEATURE : POLICY_EXPR_FRAGMENTS\n"
     "CpuBusyTimer = ifThenElse(CpuBusyValue =?= 1, time() - CpuBusyTime, 0)\n"
     "STARTD_LATCH_EXPRS = $(STARTD_LATCH_EXPRS) CpuBusy\n"
     DESKTOP_RULES("")
     "MAXJOBRETIREMENTTIME = 0\n"
     "IS_OWNER = (START =?= False)\n"},
    {"POLICY", "UWCS_DESKTOP", "use POLICY : DESKTOP\n"},
    {"POLICY", "DESKTOP_HOURS",
     "use FEATURE : POLICY_HOURS_TO_START($(1+))\n"
     "START = $(RunJobsHours)\n"
     "PREEMPT = $(NoJobsHours)\n"
     "WANT_SUSPEND = False\n"
     "SUSPEND = False\n"
     "CONTINUE = True\n"
     "WANT_VACATE = True\n"
     "KILL = False\n"
     "MAXJOBRETIREMENTTIME = 0\n"
     "IS_OWNER = (START =?= False)\n"},
    {"POLICY", "DESKTOP_IDLE",
     "use POLICY : DESKTOP\n"
     "PreemptKeyboardIdleTime = 60\n"
     "PreemptCpuBusyTime = 120\n"
     "START = (KeyboardIdle > $(StartIdleTime)) && $(CpuIdle)\n"
     "PREEMPT = (KeyboardIdle < $(PreemptKeyboardIdleTime)) || \\\n"
     "  ($(CpuBusyTimer) > $(PreemptCpuBusyTime))\n"
     "if $(1?)\n"
     "  use FEATURE : POLICY_HOURS_TO_START($(1+))\n"
     "endif\n"
     "if defined RunJobsHours\n"
     "  START = ($(START)) || ($(RunJobsHours))\n"
     "  PREEMPT = ($(PREEMPT)) && ($(NoJobsHours))\n"
     "endif\n"
     "WANT_SUSPEND = False\n"
     "SUSPEND = False\n"
     "CONTINUE = True\n"
     "WANT_VACATE = True\n"
     "KILL = False\n"},
    {"FEATURE", "POLICY_EXPR_FRAGMENTS",
     "PolicyExprFragments = 1\n"
     "ActivationTimer = ifThenElse(JobStart =!= undefined, time() - JobStart, 0)\n"
     "LastCkpt = (time() - LastPeriodicCheckpoint)\n"
     "KeyboardBusy = (KeyboardIdle < $(MINUTE))\n"
     "KeyboardNotBusy = ($(KeyboardBusy) == False)\n"
     "ConsoleBusy = (ConsoleIdle < $(MINUTE))\n"
     "NonCondorLoadAvg = (LoadAvg - CondorLoadAvg)\n"
     "CpuIdle = ($(NonCondorLoadAvg) <= $(BackgroundLoad))\n"
     "CpuBusy = ($(NonCondorLoadAvg) >= $(HighLoad))\n"
     "JustCpu = ($(CpuBusy) && $(KeyboardNotBusy))\n"
     "MachineBusy = ($(CpuBusy) || $(KeyboardBusy))\n"},
    {"FEATURE", "UWCS_DESKTOP_POLICY_VALUES",
     "use FEATURE : POLICY_EXPR_FRAGMENTS\n"
     "CpuBusyTimer = ifThenElse(CpuBusyValue =?= 1, time() - CpuBusyTime, 0)\n" DESKTOP_RULES("UWCS_")
     "UWCS_MaxJobRetirementTime = 0\n"},
    {"FEATURE", "TESTINGMODE_POLICY_VALUES",
     "TESTINGMODE_START = True\n"
     "TESTINGMODE_WANT_SUSPEND = False\n"
     "TESTINGMODE_SUSPEND = False\n"
     "TESTINGMODE_CONTINUE = True\n"
     "TESTINGMODE_PREEMPT = False\n"
     "TESTINGMODE_WANT_VACATE = False\n"
     "TESTINGMODE_KILL = False\n"},
    {"FEATURE", "POLICY_HOURS_TO_START",
     "WorkdayBeginHour = $(1:8)\n"
     "WorkdayEndHour = $(2:17)\n"
     "LastStartMinute = ($(WorkdayBeginHour)) * 60 - 30\n"
     "LastRunMinute = ($(WorkdayBeginHour)) * 60 - 10\n"
     "WorkdayEndMinute = ($(WorkdayEndHour)) * 60\n"
     "RunJobsHours = ClockMin < $INT(LastStartMinute) || ClockMin > $INT(WorkdayEndMinute)\n"
     "NoJobsHours = ClockMin > $INT(LastRunMinute) && ClockMin < $INT(WorkdayEndMinute)\n"
     "if $(3?)\n"
     "  IsWorkday = (ClockDay >= $(3) && ClockDay <= $(4:5))\n"
     "  RunJobsHours = !$(IsWorkday) || $(RunJobsHours)\n"
     "  NoJobsHours = $(IsWorkday) && $(NoJobsHours)\n"
     "endif\n"},
    {"FEATURE", "PartitionableSlot",
     "SLOT_TYPE_$(1:1) = $(2+:100%)\n"
     "SLOT_TYPE_$(1:1)_PARTITIONABLE = true\n"
     "NUM_SLOTS_TYPE_$(1:1) = 1\n"},
    {"FEATURE", "StaticSlots",
     "SLOT_TYPE_$(1:1) = $(3+)\n"
     "SLOT_TYPE_$(1:1)_PARTITIONABLE = false\n"
     "NUM_SLOTS_TYPE_$(1:1) = $(2:$(NUM_CPUS))\n"},
    {"FEATURE", "OneShotCronHook",
     "if ! $(3?)\n"
     "  error : OneShotCronHook takes a daemon, a tag and a program\n"
     "endif\n"
     "$(1)_JOBLIST = $($(1)_JOBLIST) $(2)\n"
     "$(1)_$(2)_MODE = OneShot\n"
     "$(1)_$(2)_EXECUTABLE = $(3)\n"
     "$(1)_$(2)_ARGS = $(4)\n"},
    {"FEATURE", "StartdCronOneShot", "use FEATURE : OneShotCronHook(STARTD_CRON, $(0))\n"},
    {"FEATURE", "ScheddCronOneShot", "use FEATURE : OneShotCronHook(SCHEDD_CRON, $(0))\n"},
    {"FEATURE", "ContinuousCronHook",
     "if ! $(3?)\n"
     "  error : ContinuousCronHook takes a daemon, a tag and a program\n"
     "endif\n"
     "$(1)_JOBLIST = $($(1)_JOBLIST) $(2)\n"
     "$(1)_$(2)_MODE = WaitForExit\n"
     "$(1)_$(2)_EXECUTABLE = $(3)\n"
     "$(1)_$(2)_ARGS = $(4)\n"},
    {"FEATURE", "StartdCronContinuous", "use FEATURE : ContinuousCronHook(STARTD_CRON, $(0))\n"},
    {"FEATURE", "ScheddCronContinuous", "use FEATURE : ContinuousCronHook(SCHEDD_CRON, $(0))\n"},
    {"FEATURE", "PeriodicCronHook",
     "if ! $(4?)\n"
     "  error : PeriodicCronHook takes a daemon, a tag, a period and a program\n"
     "endif\n"
     "$(1)_JOBLIST = $($(1)_JOBLIST) $(2)\n"
     "$(1)_$(2)_MODE = Periodic\n"
     "$(1)_$(2)_PERIOD = $(3)\n"
     "$(1)_$(2)_EXECUTABLE = $(4)\n"
     "$(1)_$(2)_ARGS = $(5)\n"},
    {"FEATURE", "StartdCronPeriodic", "use FEATURE : PeriodicCronHook(STARTD_CRON, $(0))\n"},
    {"FEATURE", "ScheddCronPeriodic", "use FEATURE : PeriodicCronHook(SCHEDD_CRON, $(0))\n"},
    {"ROLE", "Personal",
     "DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD SCHEDD\n"
     "CONDOR_HOST = 127.0.0.1\n"
     "COLLECTOR_HOST = $(CONDOR_HOST):0\n"
     "RunBenchmarks = 0\n"},
    {"ROLE", "CentralManager", "DAEMON_LIST = $(DAEMON_LIST) COLLECTOR NEGOTIATOR\n"},
    {"ROLE", "get_htcondor_central_manager", "use ROLE : CentralManager\n"},
    {"ROLE", "Execute", "DAEMON_LIST = $(DAEMON_LIST) STARTD\n"},
    {"ROLE", "get_htcondor_execute", "use ROLE : Execute\n"},
    {"ROLE", "Submit", "DAEMON_LIST = $(DAEMON_LIST) SCHEDD\n"},
    {"ROLE", "get_htcondor_submit", "use ROLE : Submit\n"},
    {0},
};
/* clang-format on */

bool template_find(void *context, Str category, Str name, Str *body)
{
    (void)context;
    for (const Template *each = all_templates; each->name; each++) {
        if (str_is(category, each->category) && (name.len == 0 || str_is(name, each->name))) {
            *body = str_from(each->body);
            return true;
        }
    }

    /* The rest set up daemons and a network that plimsoll does not have: they load, and do nothing.
     */
    char whole[sizeof(KnownName)];
    (void)snprintf(whole, sizeof whole, STR_FMT ":" STR_FMT, STR_ARG(category), STR_ARG(name));
    *body = STR("");
    return name.len ? vocabulary_find(VOCABULARY_TEMPLATES, str_from(whole)) != NULL
                    : vocabulary_starting(VOCABULARY_TEMPLATES, str_from(whole)).count > 0;
}
