#include "wrapper/config_lines.h"

#include "policy/guard_report.h"
#include "wrapper/attributes.h"

#include <stdio.h>

static const char opening[] =
    "# Stops each job at its memory limit, and has the startd hold it with code 21, subcode 102.\n"
    "# From `plimsoll wrapper-config`. These lines add to the policy before them: put them last.\n"
    "if ! defined PLIMSOLL_PROGRAM\n"
    "  PLIMSOLL_PROGRAM = ";

/*
 * A request may refer to MemoryUsage, so that has no `?:`: a negotiator can turn one into ERROR.
 *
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
    "  " ATTR_WARN_ONLY " = \"$(PLIMSOLL_WARN_ONLY:)\"\n"
    "  STARTD_ATTRS = $(STARTD_ATTRS) " ATTR_SITE_WRAPPER " " ATTR_LIMIT_POLICY
    " " ATTR_CUSTOM_LIMIT " " ATTR_WARN_ONLY "\n"
    "\n"
    "  # The watcher tells the startd which jobs have been stopped.\n"
    "  STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) PLIMSOLL\n"
    "  STARTD_CRON_PLIMSOLL_EXECUTABLE = $(PLIMSOLL_PROGRAM)\n"
    "  STARTD_CRON_PLIMSOLL_ARGS = \"" WATCHER_COMMAND " '$(MAIL)' '$(CONDOR_ADMIN)'\"\n"
    "  STARTD_CRON_PLIMSOLL_RECONFIG = true\n"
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
    "  # After a stop, MemoryUsage is the figure in the hold's reason: the starter never saw it.\n"
    "  PLIMSOLL_SEARCH = \"usage: ([0-9]+)" STOP_REASON_AFTER_USAGE "\", \\\n"
    "    ifThenElse(isString(MY.HoldReason), MY.HoldReason, MY.LastHoldReason)\n"
    "  if ! defined MEMORY_USAGE_METRIC\n"
    "    MEMORY_USAGE_METRIC = ((ResidentSetSize+1023)/1024)\n"
    "  endif\n"
    "  MEMORY_USAGE_METRIC = max({$(MEMORY_USAGE_METRIC), \\\n"
    "    ifThenElse(MY.JobPid =?= undefined && regexp($(PLIMSOLL_SEARCH)) =?= true, \\\n"
    "      int(regexps($(PLIMSOLL_SEARCH), \"\\1\")), 0)})\n"
    "\n"
    "  # The startd holds a stopped job at once, and treats every other as it did before.\n"
    "  PLIMSOLL_OF_SLOT = MY." ATTR_STOPPED_SLOTS "[splitSlotName(MY.Name)[0]]\n"
    "  PLIMSOLL_FIGURES = ifThenElse((TARGET.JobPid > 0 && $(PLIMSOLL_OF_SLOT)[2] > MY.JobStart) "
    "=?= true, \\\n"
    "    $(PLIMSOLL_OF_SLOT), MY." ATTR_STOPPED "[strcat(\"p\", TARGET.JobPid)])\n"
    "  PLIMSOLL_STOPPED = isList($(PLIMSOLL_FIGURES))\n"
    "  PLIMSOLL_REASON = strcat( \\\n"
    "    \"" STOP_REASON_BEFORE_LIMIT "\", $(PLIMSOLL_FIGURES)[1], \\\n"
    "    \"" STOP_REASON_BEFORE_USAGE "\", $(PLIMSOLL_FIGURES)[0], \\\n"
    "    \"" STOP_REASON_AFTER_USAGE ", and may need more: raise its request_memory.\")\n";

/* How each of the site's knobs is wrapped: BEFORE its own value AFTER. */
static const struct {
    const char *name;
    const char *fallback; /* NULL for a knob that is wrapped only if it is set */
    const char *before, *after;
} wrapped[] = {
    {"PREEMPT", "false", "$(PLIMSOLL_STOPPED) || ($(PLIMSOLL_FRESH) && (", "))"},
    {"WANT_SUSPEND", "false", "!$(PLIMSOLL_STOPPED) && (", ")"},
    {"MAXJOBRETIREMENTTIME", "0", "ifThenElse($(PLIMSOLL_STOPPED), -1, ", ")"},
    {"WANT_HOLD", "false", "$(PLIMSOLL_STOPPED) || (", ")"},
    {"WANT_HOLD_SUBCODE", "undefined", "ifThenElse($(PLIMSOLL_STOPPED), 102, ", ")"},
    {"WANT_HOLD_REASON", "undefined", "ifThenElse($(PLIMSOLL_STOPPED), $(PLIMSOLL_REASON), ", ")"},
    {"PREEMPT_VANILLA", NULL, "$(PLIMSOLL_STOPPED) || ($(PLIMSOLL_FRESH) && (", "))"},
    {"WANT_SUSPEND_VANILLA", NULL, "!$(PLIMSOLL_STOPPED) && (", ")"},
};

/* The default of MAX_SLOT_TYPES. A config has no loops, so each type has lines of its own. */
enum { SLOT_TYPES = 10 };

static void write_wrapped(Buf *out, const char *prefix)
{
    for (size_t i = 0; i < COUNT_OF(wrapped); i++) {
        const char *name = wrapped[i].name, *fallback = *prefix ? NULL : wrapped[i].fallback;
        if (!fallback)
            buf_printf(out, "  if defined %s%s\n  ", prefix, name);
        buf_printf(out, "  %s%s = %s$(%s%s%s%s)%s\n", prefix, name, wrapped[i].before, prefix, name,
                   fallback ? ":" : "", fallback ? fallback : "", wrapped[i].after);
        if (!fallback)
            buf_add_cstr(out, "  endif\n");
    }
}

static void write_policy(Buf *out)
{
    write_wrapped(out, "");
    buf_add_cstr(
        out,
        "\n  # The same for a policy that is set for the startd alone, or for a type of slot.\n");
    write_wrapped(out, "STARTD.");
    for (int type = 1; type <= SLOT_TYPES; type++) {
        char prefix[32];
        snprintf(prefix, sizeof prefix, "SLOT_TYPE_%d_", type);
        write_wrapped(out, prefix);
    }
    buf_add_cstr(out, "endif\n");
}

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
    write_policy(out);
    return true;
}
