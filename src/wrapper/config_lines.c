#include "wrapper/config_lines.h"

#include "wrapper/attributes.h"

static const char opening[] =
    "# Stops each job at its memory limit, and has the startd hold it with code 21, subcode 102.\n"
    "# From `plimsoll wrapper-config`. These lines add to the policy before them: put them last.\n"
    "if ! defined PLIMSOLL_PROGRAM\n"
    "  PLIMSOLL_PROGRAM = ";

/*
 * HTCondor's WANT_HOLD_IF would do much of this, but it pastes the site's rules in without
 * brackets, and its reason cannot be an expression.
 */
static const char rest[] =
    "\n"
    "\n"
    "  # The starter runs plimsoll, which runs the site's own wrapper, which runs the job.\n"
    "  if defined STARTER.USER_JOB_WRAPPER\n"
    "    warning : plimsoll replaces STARTER.USER_JOB_WRAPPER; name yours in USER_JOB_WRAPPER\n"
    "  endif\n"
    "  if ! defined USER_JOB_WRAPPER\n"
    "    USER_JOB_WRAPPER = $(PLIMSOLL_PROGRAM)\n"
    "  endif\n"
    "  STARTER.USER_JOB_WRAPPER = $(PLIMSOLL_PROGRAM)\n"
    "  " ATTR_SITE_WRAPPER " = \"$(USER_JOB_WRAPPER)\"\n"
    "  " ATTR_LIMIT_POLICY " = \"$(CGROUP_MEMORY_LIMIT_POLICY)\"\n"
    "  " ATTR_CUSTOM_LIMIT " = $(CGROUP_HARD_MEMORY_LIMIT_EXPR:undefined)\n"
    "  STARTD_ATTRS = $(STARTD_ATTRS) " ATTR_SITE_WRAPPER " " ATTR_LIMIT_POLICY
    " " ATTR_CUSTOM_LIMIT "\n"
    "\n"
    "  # The watcher tells the startd which jobs have been stopped.\n"
    "  STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) PLIMSOLL\n"
    "  STARTD_CRON_PLIMSOLL_EXECUTABLE = $(PLIMSOLL_PROGRAM)\n"
    "  STARTD_CRON_PLIMSOLL_ARGS = " WATCHER_COMMAND "\n"
    "  STARTD_CRON_PLIMSOLL_MODE = WaitForExit\n"
    "  STARTD_CRON_PLIMSOLL_PERIOD = 1\n"
    "  STARTD_CRON_PLIMSOLL_JOB_LOAD = 0\n"
    "\n"
    "  # A released job shows its last run's usage until the starter's first report.\n"
    "  " ATTR_STALE_USAGE " = TARGET.JobPid =?= undefined && \\\n"
    "    TARGET.LastHoldReasonCode =?= 21 && TARGET.MemoryUsage > MY.Memory\n"
    "  STARTD_ATTRS = $(STARTD_ATTRS) " ATTR_STALE_USAGE "\n"
    "  PLIMSOLL_FRESH = (MY." ATTR_STALE_USAGE " =!= true)\n"
    "\n"
    "  # The startd holds a stopped job at once, and treats every other as it did before.\n"
    "  PLIMSOLL_FIGURES = MY." ATTR_STOPPED "[strcat(\"p\", TARGET.JobPid)]\n"
    "  PLIMSOLL_STOPPED = isList($(PLIMSOLL_FIGURES))\n"
    "  PLIMSOLL_REASON = strcat( \\\n"
    "    \"Job has gone over memory limit of \", $(PLIMSOLL_FIGURES)[1], \" megabytes. \", \\\n"
    "    \"Last measured usage: \", $(PLIMSOLL_FIGURES)[0], \" megabytes. \", \\\n"
    "    \"It was stopped there, and may need more: raise its request_memory.\")\n"
    "  PREEMPT = $(PLIMSOLL_STOPPED) || ($(PLIMSOLL_FRESH) && ($(PREEMPT:false)))\n"
    "  WANT_SUSPEND = !$(PLIMSOLL_STOPPED) && ($(WANT_SUSPEND:false))\n"
    "  MAXJOBRETIREMENTTIME = ifThenElse($(PLIMSOLL_STOPPED), -1, $(MAXJOBRETIREMENTTIME:0))\n"
    "  WANT_HOLD = $(PLIMSOLL_STOPPED) || ($(WANT_HOLD:false))\n"
    "  WANT_HOLD_SUBCODE = ifThenElse($(PLIMSOLL_STOPPED), 102, $(WANT_HOLD_SUBCODE:undefined))\n"
    "  WANT_HOLD_REASON = ifThenElse($(PLIMSOLL_STOPPED), $(PLIMSOLL_REASON), \\\n"
    "    $(WANT_HOLD_REASON:undefined))\n"
    "  if defined PREEMPT_VANILLA\n"
    "    PREEMPT_VANILLA = $(PLIMSOLL_STOPPED) || ($(PLIMSOLL_FRESH) && ($(PREEMPT_VANILLA)))\n"
    "  endif\n"
    "  if defined WANT_SUSPEND_VANILLA\n"
    "    WANT_SUSPEND_VANILLA = !$(PLIMSOLL_STOPPED) && ($(WANT_SUSPEND_VANILLA))\n"
    "  endif\n"
    "endif\n";

/* A value is one line and is trimmed, and this one also stands within a ClassAd string. */
static bool can_be_spelt(Str path)
{
    return !strpbrk(path.ptr, "\r\n\"\\") && str_trim(path).len == path.len;
}

bool config_lines_write(Buf *out, const char *program, Error *err)
{
    if (!can_be_spelt(str_from(program)))
        return fail(err,
                    "HTCondor's config cannot name '%s': move this program to a path with no "
                    "double quote, backslash, line break or final space",
                    program);
    buf_add_cstr(out, opening);
    for (const char *c = program; *c; c++)
        buf_add(out, *c == '$' ? STR("$(DOLLAR)") : (Str){c, 1});
    buf_add_cstr(out, rest);
    return true;
}
