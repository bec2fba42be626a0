#include "config/defaults.h"

#include "config/knobs.h"
#include "config/vocabulary.h"
#include "macro/read.h"
#include "sys/file.h"
#include "sys/identity.h"
#include "sys/path.h"
#include "sys/resources.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *number_text(Arena *arena, int64_t number)
{
    return arena_printf(arena, "%lld", (long long)number);
}

static const char *detect_cpus(Arena *arena)
{
    static int64_t cpus;
    return number_text(arena, cpus ? cpus : (cpus = usable_cpus("")));
}

static const char *detect_memory(Arena *arena)
{
    static int64_t mib;
    return number_text(arena, mib ? mib : (mib = usable_memory_mib("")));
}

static const char *detect_pid(Arena *arena)
{
    return number_text(arena, getpid());
}

static const char *detect_parent_pid(Arena *arena)
{
    return number_text(arena, getppid());
}

static const char *detect_uid(Arena *arena)
{
    return number_text(arena, getuid());
}

static const char *detect_gid(Arena *arena)
{
    return number_text(arena, getgid());
}

static const char *detect_root(Arena *arena)
{
    return arena_cstr(arena, getuid() == 0 ? STR("true") : STR("false"));
}

static const char *detect_user(Arena *arena)
{
    return arena_cstr(arena, str_from(user_name()));
}

static const char *detect_full_host(Arena *arena)
{
    return arena_cstr(arena, str_from(host_name()));
}

static const char *detect_host(Arena *arena)
{
    return arena_cstr(arena, (Str){host_name(), strcspn(host_name(), ".")});
}

static const char *detect_machine(Arena *arena)
{
    struct utsname system = {0};
    uname(&system);
    return arena_cstr(arena, str_from(system.machine));
}

static const char *detect_arch(Arena *arena)
{
    const char *machine = detect_machine(arena);
    return strcmp(machine, "x86_64") == 0 ? "X86_64" : machine;
}

/* VERSION_ID="9.4" */
static const char *os_release_word(Arena *arena, Str key)
{
    Str rest = {0}, line, word;
    Error ignored;
    if (!file_read(arena, "/etc/os-release", 1 << 16, &rest, &ignored))
        return "";
    while (str_next_line(&rest, &line)) {
        Str value = str_skip(line, key.len);
        if (str_starts_with(line, key) && str_next_token(&value, "\" .", &word))
            return arena_cstr(arena, word);
    }
    return "";
}

static const char *detect_os_name(Arena *arena)
{
    return os_release_word(arena, STR("NAME="));
}

static const char *detect_os_version(Arena *arena)
{
    const char *major = os_release_word(arena, STR("VERSION_ID="));
    return *major ? major : "0";
}

static const char *detect_os_number(Arena *arena)
{
    return arena_printf(arena, "%ld", strtol(detect_os_version(arena), NULL, 10) * 100);
}

const Predefined all_predefined[] = {
    {"DETECTED_CPUS", NULL, detect_cpus},
    {"DETECTED_CORES", NULL, detect_cpus},
    {"DETECTED_PHYSICAL_CPUS", NULL, detect_cpus},
    {"DETECTED_CPUS_LIMIT", "$(DETECTED_CPUS)", NULL},
    {"DETECTED_MEMORY", NULL, detect_memory},
    {"FULL_HOSTNAME", NULL, detect_full_host},
    {"HOSTNAME", NULL, detect_host},
    {"UID_DOMAIN", "$(FULL_HOSTNAME)", NULL},
    {"USERNAME", NULL, detect_user},
    {"REAL_UID", NULL, detect_uid},
    {"REAL_GID", NULL, detect_gid},
    {"PID", NULL, detect_pid},
    {"PPID", NULL, detect_parent_pid},
    {"CondorIsAdmin", NULL, detect_root},
    {"ARCH", NULL, detect_arch},
    {"UNAME_ARCH", NULL, detect_machine},
    {"UNAME_OPSYS", "Linux", NULL},
    {"OPSYS", "LINUX", NULL},
    {"OPSYSLEGACY", "LINUX", NULL},
    {"OPSYSNAME", NULL, detect_os_name},
    {"OPSYSSHORTNAME", NULL, detect_os_name},
    {"OPSYSMAJORVER", NULL, detect_os_version},
    {"OPSYSVER", NULL, detect_os_number},
    {"OPSYSANDVER", "$(OPSYSNAME)$(OPSYSMAJORVER)", NULL},
    {"IsWindows", "false", NULL},
    {"LOCALNAME", "$(SUBSYSTEM)", NULL},
    {"RELEASE_DIR", "/usr", NULL},
    {"BIN", "$(RELEASE_DIR)/bin", NULL},
    {"SBIN", "$(RELEASE_DIR)/sbin", NULL},
    {"LIB", "$(RELEASE_DIR)/lib", NULL},
    {"LIBEXEC", "$(RELEASE_DIR)/libexec", NULL},
    {"TILDE", "", NULL},
    {"LOCAL_DIR", "$(TILDE)", NULL},
    {"ETC", "$(LOCAL_DIR)", NULL},
    {"LOG", "$(LOCAL_DIR)/log", NULL},
    {"LOCK", "$(LOG)", NULL},
    {"RUN", "$(LOCK)", NULL},
    {"SPOOL", "$(LOCAL_DIR)/spool", NULL},
    {"COLLECTOR_HOST", "$(CONDOR_HOST)", NULL},
    {"MINUTE", "60", NULL},
    {"HOUR", "3600", NULL},
    {"StateTimer", "(time() - EnteredCurrentState)", NULL},
    {"ActivityTimer", "(time() - EnteredCurrentActivity)", NULL},
    {"BackgroundLoad", "0.3", NULL},
    {"HighLoad", "0.5", NULL},
    {"StartIdleTime", "15 * $(MINUTE)", NULL},
    {"ContinueIdleTime", "5 * $(MINUTE)", NULL},
    {"MaxSuspendTime", "10 * $(MINUTE)", NULL},
    {"MaxVacateTime", "10 * $(MINUTE)", NULL},
    {"SmallJob", "(TARGET.ImageSize <  (15 * 1024))", NULL},
    {"STANDARD", "1", NULL},
    {"VANILLA", "5", NULL},
    {"MPI", "8", NULL},
    {"VM", "13", NULL},
    {"IsStandard", "(TARGET.JobUniverse == $(STANDARD))", NULL},
    {"IsVanilla", "(TARGET.JobUniverse == $(VANILLA))", NULL},
    {"IsMPI", "(TARGET.JobUniverse == $(MPI))", NULL},
    {"IsVM", "(TARGET.JobUniverse == $(VM))", NULL},
    {0},
};

/* SUBSYSTEM, LOCALNAME, IsStartd and its like, and CONFIG_ROOT say who reads which file. */
static const char *describe_reader(const MacroSet *set, Str name)
{
    static const char *const daemons[] = {"Collector", "Master", "Negotiator", "Schedd",
                                          "Shadow",    "Startd", "Starter",    "Submit"};
    Str local_name = set->prefixes[0], subsystem = set->prefixes[1];
    if (str_is(name, "SUBSYSTEM"))
        return subsystem.ptr;
    if (str_is(name, "CONDOR_VERSION"))
        return macro_version(set);
    if (str_is(name, "LOCALNAME") && local_name.len)
        return local_name.ptr;
    if (str_is(name, "CONFIG_ROOT") && set->sources.count)
        return path_folder(set->arena, set->sources.items[0]->name);
    for (size_t i = 0; i < COUNT_OF(daemons) && str_starts_with_nocase(name, STR("Is")); i++)
        if (str_is(str_skip(name, 2), daemons[i]))
            return str_is(subsystem, daemons[i]) ? "true" : "false";
    return NULL;
}

bool default_find(void *context, Str name, Str *value)
{
    const MacroSet *set = context;
    const Knob *knob = knob_find(name);
    const char *text = knob ? knob->fallback : describe_reader(set, name);
    for (const Predefined *each = all_predefined; each->name && !knob && !text; each++)
        if (knob_pattern_covers(each->name, name))
            text = each->value ? each->value : each->detect(set->arena);
    const KnownName *known = knob || text ? NULL : vocabulary_find(VOCABULARY_KNOBS, name);
    if (known && known->fallback[0])
        text = known->fallback;
    *value = str_from(text);
    return text != NULL;
}
