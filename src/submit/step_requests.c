/* What a job asks of its slot, and the ladder of requests that follow a stop for using too much. */
#include "base/job_id.h"
#include "classad/print.h"
#include "submit/steps.h"

#include <math.h>

/* It parts the statements of a TransformBody. */
#define NEXT_STATEMENT "\x1e"

typedef struct {
    SubmitCommandId id;
    int64_t unit_bytes;
    const char *unit_name;
    int subcode; /* of a stop for using too much of it */
    SiteKnob fallback, trigger;
} Resource;

static const Resource memory = {CMD_REQUEST_MEMORY,
                                MIB,
                                "MB",
                                SUBCODE_MEMORY,
                                SITE_JOB_DEFAULT_REQUESTMEMORY,
                                SITE_ON_EVICT_CHECK_REQUESTMEMORY_REQUIREMENTS};
static const Resource disk = {CMD_REQUEST_DISK,
                              KIB,
                              "KB",
                              SUBCODE_DISK,
                              SITE_JOB_DEFAULT_REQUESTDISK,
                              SITE_ON_EVICT_CHECK_REQUESTDISK_REQUIREMENTS};

static const Expr *number_expr(Draft *draft, int64_t number)
{
    return expr_from_value(draft->arena, value_int(number));
}

static bool is_number(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && expr->value.type == VALUE_INT;
}

/* The length of the K, M, G or T, perhaps with a B, that `text` begins with as a whole word. */
static size_t unit_length(Str text)
{
    if (!text.len || !strchr("kmgt", ascii_lower(text.ptr[0])))
        return 0;
    size_t len = text.len > 1 && ascii_lower(text.ptr[1]) == 'b' ? 2 : 1;
    return len < text.len && ascii_is_word(text.ptr[len]) ? 0 : len;
}

static size_t number_length(Str text)
{
    size_t len = 0;
    while (len < text.len && (ascii_is_digit(text.ptr[len]) || text.ptr[len] == '.'))
        len++;
    return len;
}

/* A size in the forms that HTCondor takes, so that the file works there too. */
static bool read_size(Draft *draft, const Resource *resource, size_t id, Str text, int64_t *size)
{
    enum { DECIMALS_READ = 3 };
    text = str_trim(text);
    bool negative = str_starts_with(text, STR("-"));
    text = str_skip(text, negative || str_starts_with(text, STR("+")));
    Str number = str_slice(text, 0, number_length(text)), whole, decimals;
    Str unit = str_trim_left(str_skip(text, number.len));
    if (str_cut(number, '.', &whole, &decimals) && decimals.len > DECIMALS_READ &&
        str_find_char(decimals, '.') < 0)
        text = str_from(arena_printf(draft->arena, STR_FMT ".%.*s" STR_FMT, STR_ARG(whole),
                                     DECIMALS_READ, decimals.ptr, STR_ARG(unit)));
    if (!number.len || !size_parse(text, resource->unit_bytes, size))
        return false;
    if (negative && *size)
        *size = 1 - *size; /* HTCondor rounds up as if it were positive */
    if (unit_length(unit) != unit.len) {
        if (ascii_lower(unit.ptr[0]) != 'e')
            draft_fail(draft, id, "the units are KB, MB, GB and TB, each 1024 of the one before");
        return false;
    }
    Str rule = draft_knob(draft, SITE_SUBMIT_REQUEST_MISSING_UNITS);
    if (!unit.len && rule.len && draft_gives(draft, id))
        (str_is(rule, "error") ? draft_fail : draft_warn)(
            draft, id, "the size needs a unit; without one it is in %s", resource->unit_name);
    return true;
}

/* Rewrites each size with a unit as a bare number: "RequestMemory + 1 GB" is "... + 1024". */
static Str resolve_units(Draft *draft, const Resource *resource, Str text)
{
    AUTO_BUF Buf out = {0};
    bool in_string = false;
    while (text.len) {
        size_t len = in_string ? 0 : number_length(text);
        Str after = str_trim_left(str_skip(text, len));
        size_t sized_len = text.len - after.len + unit_length(after);
        int64_t size;
        if (len && unit_length(after) &&
            size_parse(str_slice(text, 0, sized_len), resource->unit_bytes, &size)) {
            buf_add_int(&out, size);
            text = str_skip(text, sized_len);
            continue;
        }
        while (len < text.len && ascii_is_word(text.ptr[len]))
            len++;
        in_string ^= text.ptr[0] == '"';
        buf_add(&out, str_slice(text, 0, MAX(len, 1)));
        text = str_skip(text, MAX(len, 1));
    }
    return arena_str(draft->arena, buf_str(&out));
}

/* A size, or an expression in which sizes may have units. */
static const Expr *read_step(Draft *draft, const Resource *resource, size_t id, Str text)
{
    int64_t size;
    if (!text.len)
        return NULL;
    return read_size(draft, resource, id, text, &size)
               ? number_expr(draft, size)
               : draft_parse(draft, id, resolve_units(draft, resource, text));
}

static const char *attribute_of(const Resource *resource)
{
    return submit_commands[resource->id].attribute;
}

static const Name *prefixed(Draft *draft, const char *prefix, const Resource *resource)
{
    return name_intern(
        str_from(arena_printf(draft->arena, "%s%s", prefix, attribute_of(resource))));
}

static const char *one_step(Draft *draft, const Resource *resource, const Expr *step)
{
    return arena_printf(draft->arena, "%s %s %s", is_number(step) ? "SET" : "EVALSET",
                        attribute_of(resource), expr_text(draft->arena, step));
}

/* These two set the ladder's own attributes, and return the statements of a step, or NULL. */

static const char *ladder_from_list(Draft *draft, const Resource *resource, size_t id, Str text)
{
    VEC(const Expr *) steps = {0};
    for (text = str_trim(text); text.len && !draft->failed; text = str_trim(text)) {
        Str item, rest;
        int64_t size;
        str_cut(text, ',', &item, &rest);
        bool is_size = read_size(draft, resource, id, item, &size);
        if (is_size && steps.count && size <= VEC_LAST(&steps)->value.integer)
            draft_fail(draft, id, "each step must be larger than the one before");
        VEC_PUSH_IN(draft->arena, &steps,
                    is_size ? number_expr(draft, size) : read_step(draft, resource, id, text));
        text = is_size ? rest : STR("");
    }
    if (draft->failed || !steps.count)
        return NULL;
    if (steps.count == 1)
        return one_step(draft, resource, steps.items[0]);
    const Name *list = prefixed(draft, "Retry", resource);
    const char *name = list->text.ptr;
    draft_put_expr(draft, list, expr_list(draft->arena, steps.items, steps.count));
    return arena_printf(draft->arena,
                        "EVALSET %s %s[%sIndex?:0]" NEXT_STATEMENT
                        "EVALSET %sIndex MIN({size(%s)-1, (%sIndex?:0)+1})",
                        attribute_of(resource), name, name, name, name, name);
}

static const char *ladder_from_increase(Draft *draft)
{
    size_t id = CMD_RETRY_REQUEST_MEMORY_INCREASE, max_id = CMD_RETRY_REQUEST_MEMORY_MAX;
    const Expr *next = read_step(draft, &memory, id, draft_text(draft, id));
    const Expr *most = read_step(draft, &memory, max_id, draft_text(draft, max_id));
    if (!next)
        return most ? one_step(draft, &memory, most) : NULL;
    if (is_number(next) && next->value.integer > 0)
        next =
            expr_joined(draft->arena, OP_ADD, draft_parse(draft, id, STR("RequestMemory")), next);
    if (!expr_refers_to(next, NAME("RequestMemory")))
        draft_fail(draft, id,
                   "it must be a size above 0, or an expression that uses RequestMemory");
    if (most) {
        draft_put_expr(draft, NAME("NextRequestMemory"), next);
        draft_put_expr(draft, NAME("MaxRequestMemory"), most);
        return "EVALSET RequestMemory MIN({NextRequestMemory, MaxRequestMemory})";
    }
    double next_mib;
    if (value_to_real(draft_eval(draft, next), &next_mib) && fabs(next_mib) < (double)TIB)
        return one_step(draft, &memory, number_expr(draft, (int64_t)next_mib));
    draft_fail(draft, id, "without retry_request_memory_max, the one step must be known at submit");
    return NULL;
}

/* "1,5GB" is a ladder to HTCondor, and one and a half to a spreadsheet; "1,024" is no better. */
static void doubt_marks(Draft *draft, size_t id, Str text)
{
    Str whole, after;
    bool is_from_table = draft->queue->is_table && draft->scope->varied;
    if (is_from_table && number_length(text) == text.len && str_cut(text, '.', &whole, &after) &&
        after.len == strlen("024"))
        draft_fail(draft, id, "write a size with no thousands mark, or give it a unit");
    if (!str_cut(text, ',', &whole, &after) || !whole.len || number_length(whole) < whole.len ||
        !number_length(after) || str_find_char(after, ',') >= 0)
        return;
    if (is_from_table || whole.len < strlen("100") || after.ptr[0] == '0')
        (is_from_table ? draft_fail : draft_warn)(
            draft, id,
            "a comma parts the steps of a ladder; write a decimal point and no thousands mark, or "
            "give each step its unit");
}

/* Sets the request, and returns the steps that follow it in the same command: "1GB, 4GB". */
static Str put_request(Draft *draft, const Resource *resource, Str text)
{
    const Name *name = draft_attribute(draft, resource->id);
    Str first, steps;
    int64_t size;
    doubt_marks(draft, resource->id, text);
    str_cut(text, ',', &first, &steps);
    if (read_size(draft, resource, resource->id, first, &size)) {
        draft_put(draft, name, value_int(size));
        return steps;
    }
    if (!str_is(text, "undefined"))
        draft_put_expr(draft, name, draft_parse(draft, resource->id, text));
    return STR("");
}

/* The command; else the knob, unless "MY." or SUBMIT_ATTRS has set the attribute. */
static Str request_text(Draft *draft, size_t id, SiteKnob fallback)
{
    return ad_find(draft->ad, draft_attribute(draft, id), NULL)
               ? draft_text(draft, id)
               : draft_text_or(draft, id, fallback);
}

static const char *put_memory(Draft *draft)
{
    Str text = draft_text(draft, memory.id);
    bool unstated = !text.len && !ad_find(draft->ad, NAME("RequestMemory"), NULL);
    if (unstated)
        text = draft->file->source.knobs->settings[memory.fallback].is_set
                   ? draft_knob(draft, memory.fallback)
                   : STR("auto");
    bool is_auto = str_is(text, "auto");
    draft->facts.auto_memory =
        is_auto && draft_has_slot(draft) && !ad_find_own(draft->forced, NAME("RequestMemory"));
    if (draft->facts.auto_memory)
        draft_put(draft, NAME("PlimsollAutoMemory"), value_bool(true));
    if (is_auto)
        draft_put(draft, NAME("RequestMemory"), value_int(USUAL_QUANTUM_MIB));

    Str steps = is_auto ? STR("") : put_request(draft, &memory, text);
    size_t id = steps.len ? memory.id : CMD_RETRY_REQUEST_MEMORY;
    if (!steps.len) {
        steps = draft_text(draft, id);
        doubt_marks(draft, id, steps);
    }
    if (!ad_find(draft->ad, NAME("RequestMemory"), NULL))
        return NULL;
    if (!steps.len)
        return ladder_from_increase(draft);
    for (size_t other = CMD_RETRY_REQUEST_MEMORY; other <= CMD_RETRY_REQUEST_MEMORY_MAX; other++) {
        if (other != id && draft_text(draft, other).len)
            draft_warn(draft, other, "this has no effect, since %s gives the steps",
                       submit_commands[id].name);
    }
    return ladder_from_list(draft, &memory, id, steps);
}

static void put_transform(Draft *draft, const Resource *resource, const char *statements)
{
    if (!statements)
        return;
    Str trigger = draft_knob(draft, resource->trigger);
    Buf *body = &draft->scratch;
    buf_clear(body);
    if (trigger.len)
        buf_printf(body, "REQUIREMENTS %s", trigger.ptr);
    else
        buf_printf(body,
                   "REQUIREMENTS (VacateReasonCode==%d || VacateReasonCode == %d) && "
                   "VacateReasonSubCode == %d",
                   REASON_STARTD_HELD, REASON_OUT_OF_RESOURCES, resource->subcode);
    buf_printf(body, NEXT_STATEMENT "%s", statements);
    draft_put_string(draft, prefixed(draft, "TransformBody_", resource), buf_str(body));
}

void step_disk(Draft *draft, size_t id)
{
    Str steps = put_request(draft, &disk, request_text(draft, id, disk.fallback));
    if (!steps.len) {
        id = CMD_RETRY_REQUEST_DISK;
        steps = draft_text(draft, id);
        doubt_marks(draft, id, steps);
    }
    const char *ladder = ladder_from_list(draft, &disk, id, steps);
    put_transform(draft, &disk, ladder);
    draft->facts.has_disk_ladder = ladder != NULL;
}

void step_memory(Draft *draft, size_t id __attribute__((unused)))
{
    const char *ladder = put_memory(draft);
    bool for_disk = draft->facts.has_disk_ladder;
    put_transform(draft, &memory, ladder);
    if (ladder || for_disk)
        draft_put_string(draft, NAME("TransformOnEvict"),
                         str_from(!for_disk ? "RequestMemory"
                                  : !ladder ? "RequestDisk"
                                            : "RequestDisk,RequestMemory"));
}

static bool put_count(Draft *draft, size_t id, SiteKnob fallback)
{
    Str text = request_text(draft, id, fallback);
    if (!str_is(text, "undefined"))
        draft_put_expr(draft, draft_attribute(draft, id), draft_parse(draft, id, text));
    return ad_find(draft->ad, draft_attribute(draft, id), NULL) != NULL;
}

void step_cpus(Draft *draft, size_t id)
{
    put_count(draft, id, SITE_JOB_DEFAULT_REQUESTCPUS);
}

/* A runtime is numbered as NVIDIA does it: 11.2 is 11020. */
static const Expr *read_gpu_bound(Draft *draft, size_t id)
{
    Str text = draft_text(draft, id), major_text, minor_text;
    int64_t major, minor = 0, size;
    if (id == CMD_GPUS_MINIMUM_MEMORY && read_size(draft, &memory, id, text, &size))
        return number_expr(draft, size);
    bool has_minor = str_cut(text, '.', &major_text, &minor_text);
    if (id == CMD_GPUS_MINIMUM_RUNTIME && str_to_int(major_text, &major) && major >= 0 &&
        major < 1000 &&
        (!has_minor || (str_to_int(minor_text, &minor) && minor >= 0 && minor < 100)))
        return number_expr(draft, major * 1000 + minor * 10);
    return draft_parse(draft, id, text);
}

void step_gpus(Draft *draft, size_t id)
{
    static const struct {
        SubmitCommandId id;
        const char *property, *comparison;
    } bounds[] = {
        {CMD_GPUS_MINIMUM_CAPABILITY, "Capability", ">="},
        {CMD_GPUS_MAXIMUM_CAPABILITY, "Capability", "<="},
        {CMD_GPUS_MINIMUM_MEMORY, "GlobalMemoryMb", ">="},
        {CMD_GPUS_MINIMUM_RUNTIME, "MaxSupportedVersion", ">="},
    };
    if (!put_count(draft, id, SITE_JOB_DEFAULT_REQUESTGPUS))
        return;
    const Expr *written = draft_expr(draft, CMD_REQUIRE_GPUS), *required = written;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        const Expr *bound = read_gpu_bound(draft, bounds[i].id);
        const Name *name = draft_attribute(draft, bounds[i].id);
        draft_put_expr(draft, name, bound);
        if (!bound || expr_mentions(written, name_intern(str_from(bounds[i].property))))
            continue;
        const char *clause = arena_printf(draft->arena, "%s %s %s", bounds[i].property,
                                          bounds[i].comparison, name->text.ptr);
        required =
            expr_joined(draft->arena, OP_AND, required, draft_parse(draft, id, str_from(clause)));
    }
    draft_put_expr(draft, NAME("RequireGPUs"), required);
}

void step_custom_resource(Draft *draft, size_t id)
{
    draft_put_expr(draft, draft_attribute(draft, id), draft_expr(draft, id));
}
