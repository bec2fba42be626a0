#include "pool/inventory.h"

#include "base/units.h"
#include "engine/run/scratch_place.h"
#include "pool/limits.h"
#include "sys/identity.h"

#include <glob.h>
#include <sys/statvfs.h>

#define RESOURCE_KNOB_PREFIX "MACHINE_RESOURCE_"

enum { MOST_CPUS = 1 << 20, MOST_GPUS = 1 << 20, A_LONG_TIME_S = 7 * 24 * 3600 };

typedef struct {
    Machine *machine;
    Arena *arena;
    const Config *config;
} Inventory;

/* `*expr` is left alone if the knob has no value. */
static bool add_resource(const Inventory *inventory, const char *name, int64_t total, StrVec ids,
                         Error *err)
{
    Resource *resource = machine_add_resource(inventory->machine, name, total);
    if (!resource)
        return fail(err, "a pool can have at most %d kinds of resource", MAX_RESOURCES);
    resource->ids = ids;
    const char *knob = arena_printf(inventory->arena, "MODIFY_REQUEST_EXPR_REQUEST%s", name);
    return config_expr(inventory->config, knob, &resource->rounding, err);
}

static bool add_memory(const Inventory *inventory, Error *err)
{
    int64_t memory_mib = 0, reserved_mib = 0;
    if (!config_size(inventory->config, "MEMORY", MIB, &memory_mib, err) ||
        !config_size(inventory->config, "RESERVED_MEMORY", MIB, &reserved_mib, err))
        return false;
    if (memory_mib <= reserved_mib)
        return fail(err, "MEMORY, less RESERVED_MEMORY, leaves nothing for jobs");
    return add_resource(inventory, "Memory", MIN(memory_mib - reserved_mib, TIB), (StrVec){0}, err);
}

static bool add_disk(const Inventory *inventory, const char *home, Error *err)
{
    Setting execute;
    if (!config_get(inventory->config, "EXECUTE", &execute, err))
        return false;

    struct statvfs disk = {0};
    const char *scratch = execute.text.len ? execute.text.ptr : scratch_default_parent(home);
    if (!scratch || statvfs(scratch, &disk) != 0)
        statvfs(home, &disk);

    /*
     * A job requests 1 GB unless it says otherwise, and most use none of it. However small or full
     * the disk is, that default must not leave a CPU idle.
     */
    int64_t least_kib = 2 * GIB / KIB * inventory->machine->total.of[RESOURCE_CPUS];
    int64_t disk_kib = MAX((int64_t)(disk.f_bavail * disk.f_frsize / KIB), least_kib);
    return config_size(inventory->config, "DISK", KIB, &disk_kib, err) &&
           add_resource(inventory, "Disk", disk_kib, (StrVec){0}, err);
}

static StrVec numbered_ids(Arena *arena, int64_t count)
{
    StrVec ids = {0};
    for (int i = 0; i < count; i++)
        VEC_PUSH_IN(arena, &ids, str_from(arena_printf(arena, "CUDA%d", i)));
    return ids;
}

static StrVec detected_gpus(Arena *arena)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible) {
        StrVec ids = {0};
        for (Str rest = str_from(visible), id;
             str_next_token(&rest, ", ", &id) && id.ptr[0] != '-';)
            VEC_PUSH_IN(
                arena, &ids,
                str_from(arena_printf(arena, "%s" STR_FMT, ascii_is_digit(id.ptr[0]) ? "CUDA" : "",
                                      STR_ARG(id))));
        return ids;
    }
    glob_t devices = {0};
    glob("/dev/nvidia[0-9]*", 0, NULL, &devices);
    StrVec ids = numbered_ids(arena, (int64_t)devices.gl_pathc);
    globfree(&devices);
    return ids;
}

/* The knob is a count, or a list of ids. */
static bool add_configured(const Inventory *inventory, const char *name, Error *err)
{
    const char *knob = arena_printf(inventory->arena, RESOURCE_KNOB_PREFIX "%s", name);
    bool is_gpus = str_is(str_from(name), "GPUs");
    StrVec ids = {0};
    if (!config_list(inventory->config, knob, &ids, err))
        return false;
    if (is_gpus && ids.count == 0)
        ids = detected_gpus(inventory->arena);

    Error not_a_count;
    int64_t total = (int64_t)ids.count;
    if (config_is_set(inventory->config, knob) &&
        config_int(inventory->config, knob, INT64_MIN, INT64_MAX, &total, &not_a_count)) {
        if (!config_int(inventory->config, knob, 0, is_gpus ? MOST_GPUS : INT32_MAX, &total, err))
            return false;
        ids = is_gpus ? numbered_ids(inventory->arena, total) : (StrVec){0};
    }
    return add_resource(inventory, name, total, ids, err);
}

static bool add_custom_resources(const Inventory *inventory, Error *err)
{
    StrVec knobs = config_names(inventory->config, RESOURCE_KNOB_PREFIX);
    VEC_EACH(knob, &knobs) {
        Str name = str_skip(*knob, strlen(RESOURCE_KNOB_PREFIX));
        bool is_custom = name_is_plain(name) && !str_is(name, "NAMES") &&
                         !str_starts_with_nocase(name, STR("INVENTORY_")) &&
                         !ad_has(inventory->machine->ad, name.ptr);
        if (is_custom && !add_configured(inventory, name.ptr, err))
            return false;
    }
    return true;
}

static void describe_resources(const Inventory *inventory)
{
    const Machine *machine = inventory->machine;
    AUTO_BUF Buf names = {0};
    for (size_t i = 0; i < machine->count; i++)
        buf_printf(&names, "%s%s", i ? " " : "", machine->resources[i].name->text.ptr);
    ad_set_str(machine->ad, "MachineResources", buf_str(&names));

    VEC(const Expr *) gpus = {0};
    VEC_EACH(id, &machine->resources[RESOURCE_GPUS].ids) {
        Ad *gpu = ad_new(inventory->arena, NULL);
        ad_set_str(gpu, "Id", *id);
        VEC_PUSH_IN(inventory->arena, &gpus,
                    expr_from_value(inventory->arena, (Value){.type = VALUE_AD, .ad = gpu}));
    }
    if (gpus.count)
        ad_set_expr(machine->ad, "AvailableGPUs",
                    expr_list(inventory->arena, gpus.items, gpus.count));
}

static bool describe_host(const Inventory *inventory, Error *err)
{
    static const struct {
        const char *attribute, *knob;
    } from_knobs[] = {
        {"Arch", "ARCH"},
        {"OpSys", "OPSYS"},
        {"OpSysName", "OPSYSNAME"},
        {"OpSysShortName", "OPSYSSHORTNAME"},
        {"OpSysAndVer", "OPSYSANDVER"},
        {"FileSystemDomain", "FILESYSTEM_DOMAIN"},
        {"UidDomain", "UID_DOMAIN"},
    };
    Ad *ad = inventory->machine->ad;
    for (size_t i = 0; i < COUNT_OF(from_knobs); i++) {
        Setting setting;
        if (!config_get(inventory->config, from_knobs[i].knob, &setting, err))
            return false;
        if (setting.text.len)
            ad_set_str(ad, from_knobs[i].attribute, setting.text);
    }
    ad_set_string(ad, "MyType", "Machine");
    ad_set_string(ad, "TargetType", "Job");
    ad_set_string(ad, "Machine", host_name());
    ad_set_string(ad, "Name", arena_printf(ad->arena, "slot1@%s", host_name()));
    ad_set_string(ad, "MyAddress", arena_printf(ad->arena, "<127.0.0.1:0?alias=%s>", host_name()));
    ad_set_int(ad, "SlotID", 1);
    /* If a runtime is missing, a hold that says what to install beats a wait without end. */
    static const char *const abilities[] = {"HasFileTransfer", "HasJobDeferral",  "HasJava",
                                            "HasContainer",    "HasSingularity",  "HasDocker",
                                            "HasSIF",          "HasSandboxImage", "HasDockerURL"};
    for (size_t i = 0; i < COUNT_OF(abilities); i++)
        ad_set_bool(ad, abilities[i], true);

    /* A pool belongs to its one user, so nobody is ever at the keyboard or adding load. */
    ad_set_int(ad, "KeyboardIdle", A_LONG_TIME_S);
    ad_set_int(ad, "ConsoleIdle", A_LONG_TIME_S);
    ad_set_real(ad, "LoadAvg", 0);
    ad_set_real(ad, "CondorLoadAvg", 0);
    return true;
}

static bool publish(const Inventory *inventory, const char *attribute, const char *knob, Error *err)
{
    const Expr *expr = NULL;
    if (!config_expr(inventory->config, knob, &expr, err))
        return false;
    if (expr)
        ad_set_expr(inventory->machine->ad, attribute, expr);
    return true;
}

static bool publish_site_attributes(const Inventory *inventory, Error *err)
{
    StrVec names;
    if (!config_slot_attributes(inventory->config, &names, err))
        return false;
    VEC_EACH(name, &names) {
        if (!publish(inventory, name->ptr, name->ptr, err))
            return false;
    }
    return publish(inventory, "Start", "START", err) &&
           publish(inventory, "OpSysMajorVer", "OPSYSMAJORVER", err) &&
           publish(inventory, "OpSysVer", "OPSYSVER", err);
}

bool inventory_take(Machine *machine, Arena *arena, const Config *config, const char *home,
                    Error *err)
{
    *machine = (Machine){.ad = ad_new(arena, NULL)};
    Inventory inventory = {machine, arena, config};
    int64_t cpus = 1;
    if (!describe_host(&inventory, err) ||
        !config_int(config, "NUM_CPUS", 1, MOST_CPUS, &cpus, err) ||
        !add_resource(&inventory, "Cpus", cpus, (StrVec){0}, err) || !add_memory(&inventory, err) ||
        !add_disk(&inventory, home, err) || !add_configured(&inventory, "GPUs", err) ||
        !add_custom_resources(&inventory, err))
        return false;
    limits_add(machine, config);
    describe_resources(&inventory);
    return publish_site_attributes(&inventory, err);
}
