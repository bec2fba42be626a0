/*
 * An expansion keeps its own stack of the texts that it is in the middle of, since a site that
 * writes `A = $(A) x` ten thousand times makes a chain that deep. Only a function's arguments and a
 * computed name, which must be expanded before they can be used, start an inner expansion.
 */
#include "macro/expand.h"

#include "macro/functions.h"
#include "macro/reference.h"

enum {
    MAX_INNER_EXPANSIONS = 100,
    MAX_STEPS = 200000,
    MAX_FLAWS = 100,             /* that are kept */
    MAX_UNASSIGNED_DEPTH = 1000, /* frames for defaults and fallbacks, beyond one an assignment */
};

typedef struct {
    Str rest;
    const MacroText *map; /* holds `rest`; or NULL, and all of it stands for `place` */
    MacroPlace place;
    MacroAssignment *owner; /* whose own name means the assignment before it */
    const MacroLink *via;
} Frame;

typedef struct {
    size_t steps;
    size_t inner_bytes;
} Effort;

typedef struct {
    MacroScope *scope;
    Buf *out;
    size_t out_start;
    Arena *arena;      /* for the map */
    MacroText *result; /* NULL if no map is wanted */
    bool self_only;
    bool flaws_only; /* an inner expansion, whose text is not the result's */
    int nesting;
    Effort *effort;
    VEC(Frame) outer;
    Frame frame;
} Expansion;

static bool run(Expansion *expansion, Error *err);

static MacroPlace place_of(const Frame *frame, const char *at)
{
    return frame->map ? macro_text_place(frame->map, (size_t)(at - frame->map->text.ptr))
                      : frame->place;
}

static Origin origin_of(const Frame *frame, const char *at)
{
    return macro_place_origin(place_of(frame, at));
}

static void add_piece(Expansion *expansion, size_t ahead, MacroPlace place, bool computed)
{
    if (expansion->result && !expansion->flaws_only)
        VEC_PUSH_IN(expansion->arena, &expansion->result->pieces,
                    (MacroPiece){(uint32_t)(expansion->out->len + ahead), computed, place,
                                 expansion->frame.via});
}

static void map_copied_text(Expansion *expansion, Str text)
{
    const MacroText *map = expansion->frame.map;
    size_t from = map ? (size_t)(text.ptr - map->text.ptr) : 0;
    const MacroPiece *piece = map ? macro_text_piece(map, from) : NULL;
    add_piece(expansion, 0, place_of(&expansion->frame, text.ptr), !piece || piece->computed);
    while (piece && ++piece < map->pieces.items + map->pieces.count &&
           piece->start < from + text.len)
        add_piece(expansion, piece->start - from, piece->place, piece->computed);
}

/* Copies the next `count` bytes as they are. */
static void copy(Expansion *expansion, size_t count)
{
    Str text = str_slice(expansion->frame.rest, 0, count);
    if (expansion->result && text.len)
        map_copied_text(expansion, text);
    buf_add(expansion->out, text);
    expansion->frame.rest = str_skip(expansion->frame.rest, count);
}

static void add_flaw(Expansion *expansion, MacroFlawKind kind, Str written, Str name)
{
    if (!expansion->result || expansion->result->flaws.count == MAX_FLAWS)
        return;
    Arena *arena = expansion->arena;
    MacroFlaw flaw = {.kind = kind,
                      .written = arena_str(arena, written),
                      .name = arena_str(arena, name),
                      .at = (uint32_t)expansion->out->len,
                      .place = place_of(&expansion->frame, written.ptr),
                      .via = expansion->frame.via};
    VEC_PUSH_IN(arena, &expansion->result->flaws, flaw);
}

static bool is_own_name(const Expansion *expansion, Str name)
{
    const MacroAssignment *owner = expansion->frame.owner;
    if (!owner)
        return false;
    if (str_equal_nocase(owner->name, name))
        return true;
    Str prefix, rest;
    const Str *prefixes = expansion->scope->set->prefixes;
    return str_cut(owner->name, '.', &prefix, &rest) && str_equal_nocase(rest, name) &&
           (str_equal_nocase(prefix, prefixes[0]) || str_equal_nocase(prefix, prefixes[1]));
}

static Frame frame_of(MacroAssignment *assignment)
{
    assignment->used = true;
    return (Frame){.rest = assignment->value.text, .map = &assignment->value, .owner = assignment};
}

/* The unexpanded value of `name`, as seen from the text in hand. */
static bool find_value(Expansion *expansion, Str name, Frame *value)
{
    MacroScope *scope = expansion->scope;
    const MacroSet *set = scope->set;
    const MacroAssignment *own = is_own_name(expansion, name) ? expansion->frame.owner : NULL;
    MacroLive *live = own ? NULL : macro_find_live(scope, name);
    if (live) {
        live->read = scope->varied = true;
        *value = (Frame){.rest = live->value};
        return true;
    }
    MacroAssignment *assignment =
        own ? macro_find_before(set, name, own->index) : macro_find(scope, name);
    *value = assignment ? frame_of(assignment) : (Frame){0};
    if (assignment ||
        (set->find_default && set->find_default(set->default_context, name, &value->rest)))
        return true;
    if (own || !scope->stand_in.len)
        return false;
    value->rest = scope->stand_in;
    return scope->varied = true;
}

static const MacroLink *link_to(Expansion *expansion, Str name, MacroPlace place)
{
    if (!expansion->result)
        return NULL;
    MacroLink *link = ARENA_NEW(expansion->arena, MacroLink);
    *link = (MacroLink){arena_str(expansion->arena, name), place, expansion->frame.via};
    return link;
}

/* Expands `frame` apart from the text in hand. The result lives in `scratch`. */
static bool expand_inner(Expansion *expansion, Frame frame, Arena *scratch, Str *text, Error *err)
{
    if (expansion->nesting >= MAX_INNER_EXPANSIONS)
        return fail(err, "a macro refers to itself, or functions nest over %d deep",
                    MAX_INNER_EXPANSIONS);
    AUTO_BUF Buf out = {0};
    Expansion inner = {.scope = expansion->scope,
                       .out = &out,
                       .arena = expansion->arena,
                       .result = expansion->result,
                       .flaws_only = true,
                       .nesting = expansion->nesting + 1,
                       .effort = expansion->effort,
                       .frame = frame};
    MacroText *result = expansion->result;
    size_t first_flaw = result ? result->flaws.count : 0;
    if (!run(&inner, err))
        return false;
    for (size_t i = first_flaw; result && i < result->flaws.count; i++)
        result->flaws.items[i].at = (uint32_t)expansion->out->len;
    expansion->effort->inner_bytes += out.len;
    *text = arena_str(scratch, buf_str(&out));
    return true;
}

/* A frame for a part of the text in hand. */
static Frame frame_within(const Expansion *expansion, Str part)
{
    Frame frame = expansion->frame;
    frame.rest = part;
    return frame;
}

/* Steps over `written`, and into the value of `name` or else `fallback`, which may be NULL. */
static void enter(Expansion *expansion, Str written, Str name, const Str *fallback)
{
    Frame value;
    bool found = find_value(expansion, name, &value);
    if (expansion->result)
        value.place = place_of(&expansion->frame, written.ptr);
    if (!found && !expansion->self_only && str_is(name, "DOLLAR")) {
        add_piece(expansion, 0, value.place, true);
        buf_add_char(expansion->out, '$');
    } else if (!found && !fallback) {
        add_flaw(expansion, FLAW_UNDEFINED, written, name);
    }

    expansion->frame.rest = str_skip(expansion->frame.rest, written.len);
    if (value.rest.len)
        value.via = link_to(expansion, name, value.place);
    else if (fallback)
        value = frame_within(expansion, *fallback);
    else
        return;
    VEC_PUSH(&expansion->outer, expansion->frame);
    expansion->frame = value;
}

/* It stays as text, but for any references within it. */
static void pass_malformed(Expansion *expansion, const Reference *reference)
{
    add_flaw(expansion, FLAW_MALFORMED, reference->written, reference->name);
    copy(expansion, 1);
}

/* $(LIMIT_$(WHICH)) */
static bool enter_nested(Expansion *expansion, const Reference *reference, Error *err)
{
    Str name_part, fallback;
    size_t colon = 0;
    for (; colon < reference->body.len && reference->body.ptr[colon] != ':'; colon++)
        if (reference->body.ptr[colon] == '(')
            colon = MAX(colon, matching_bracket(reference->body, colon));
    name_part = str_slice(reference->body, 0, colon);
    fallback = str_skip(reference->body, colon + 1);

    AUTO_ARENA Arena scratch = {0};
    Str name = name_part;
    bool computed = str_find_char(name_part, '$') >= 0;
    if (computed &&
        !expand_inner(expansion, frame_within(expansion, name_part), &scratch, &name, err))
        return false;
    if (computed && name_length(name) == name.len)
        enter(expansion, reference->written, name, colon < reference->body.len ? &fallback : NULL);
    else
        pass_malformed(expansion, reference);
    return true;
}

static bool look_up(const MacroCall *call, Str name, Str *value, bool *found, Error *err)
{
    Expansion *expansion = call->context;
    Frame frame;
    *found = find_value(expansion, name, &frame);
    if (!*found)
        return true;
    frame.place = place_of(&expansion->frame, expansion->frame.rest.ptr);
    frame.via = link_to(expansion, name, frame.place);
    return expand_inner(expansion, frame, call->scratch, value, err);
}

static bool call_function(Expansion *expansion, const Reference *reference, Error *err)
{
    const MacroFunction *function = macro_function_find(reference->name);
    if (!function) {
        pass_malformed(expansion, reference);
        return true;
    }
    const Frame *frame = &expansion->frame;
    Str written = reference->written;
    if (function->refuses_brackets && str_find_char(reference->body, '(') >= 0)
        return fail_at(err, origin_of(frame, written.ptr),
                       "$%s() cannot hold brackets or $(...): assign the argument to a macro, and "
                       "give that macro's bare name",
                       function->name);

    AUTO_ARENA Arena scratch = {0};
    MacroCall call = {.name = reference->name,
                      .body = reference->body,
                      .scratch = &scratch,
                      .folder = expansion->scope->folder,
                      .job = expansion->scope->set->job,
                      .look_up = look_up,
                      .context = expansion};
    add_piece(expansion, 0, place_of(frame, written.ptr), true);
    if ((str_find_char(call.body, '$') >= 0 &&
         !expand_inner(expansion, frame_within(expansion, call.body), &scratch, &call.body, err)) ||
        !function->run(&call, expansion->out, err))
        return !err->file[0] && fail_context(err, origin_of(frame, written.ptr), STR_FMT,
                                             STR_ARG(str_slice(written, 0, 200)));
    expansion->scope->varied |= call.varies;
    expansion->frame.rest = str_skip(frame->rest, written.len);
    return true;
}

/* The text in hand starts with '$'. */
static bool take_reference(Expansion *expansion, Error *err)
{
    Reference reference = reference_scan(expansion->frame.rest);
    if (reference.kind == REFERENCE_NONE)
        copy(expansion, reference.written.len);
    else if (expansion->self_only &&
             !(reference.kind == REFERENCE_NAME && is_own_name(expansion, reference.name)))
        copy(expansion, 1);
    else if (reference.kind == REFERENCE_NAME)
        enter(expansion, reference.written, reference.name,
              reference.has_fallback ? &reference.fallback : NULL);
    else if (reference.kind == REFERENCE_NESTED)
        return enter_nested(expansion, &reference, err);
    else if (reference.kind == REFERENCE_FUNCTION)
        return call_function(expansion, &reference, err);
    else
        pass_malformed(expansion, &reference);
    return true;
}

static bool check_limits(const Expansion *expansion, Error *err)
{
    size_t deepest = expansion->scope->set->assignments.count + MAX_UNASSIGNED_DEPTH;
    size_t bytes = expansion->out->len - expansion->out_start + expansion->effort->inner_bytes;
    bool cycle = expansion->outer.count > deepest;
    if (!cycle && bytes <= MACRO_MAX_TEXT_BYTES && ++expansion->effort->steps <= MAX_STEPS)
        return true;

    const Frame *frame =
        cycle || !expansion->outer.count ? &expansion->frame : expansion->outer.items;
    Str name = frame->owner ? frame->owner->name : STR("a macro");
    Origin origin = frame->owner ? macro_place_origin(frame->owner->place) : NO_ORIGIN;
    if (cycle)
        return fail_at(err, origin, STR_FMT " refers to itself through other macros",
                       STR_ARG(name));
    return fail_at(err, origin, STR_FMT " expands to over %d MB or %d references", STR_ARG(name),
                   MACRO_MAX_TEXT_BYTES >> 20, MAX_STEPS);
}

static bool run(Expansion *expansion, Error *err)
{
    bool sound = true;
    while (sound) {
        Str rest = expansion->frame.rest;
        ptrdiff_t dollar = str_find_char(rest, '$');
        copy(expansion, dollar < 0 ? rest.len : (size_t)dollar);
        if (dollar >= 0)
            sound = check_limits(expansion, err) && take_reference(expansion, err);
        else if (expansion->outer.count)
            expansion->frame = expansion->outer.items[--expansion->outer.count];
        else
            break;
    }
    VEC_FREE(&expansion->outer);
    return sound;
}

static bool append(MacroScope *scope, Frame frame, bool self_only, Buf *out, Error *err)
{
    Expansion expansion = {.scope = scope,
                           .out = out,
                           .out_start = out->len,
                           .self_only = self_only,
                           .effort = &(Effort){0},
                           .frame = frame};
    return run(&expansion, err);
}

static bool expand_mapped(MacroScope *scope, Frame frame, Arena *arena, MacroText *result,
                          Error *err)
{
    AUTO_BUF Buf out = {0};
    MacroText text = {0};
    Expansion expansion = {.scope = scope,
                           .out = &out,
                           .arena = arena,
                           .result = &text,
                           .effort = &(Effort){0},
                           .frame = frame};
    if (!run(&expansion, err))
        return false;
    if (text.pieces.count == 0)
        add_piece(&expansion, 0, place_of(&frame, frame.rest.ptr), true);
    text.text = arena_str(arena, buf_str(&out));
    *result = text;
    return true;
}

bool macro_expand(MacroScope *scope, Str name, Arena *arena, MacroText *result, Error *err)
{
    Frame frame;
    find_value(&(Expansion){.scope = scope}, name, &frame);
    return expand_mapped(scope, frame, arena, result, err);
}

bool macro_expand_assignment(MacroScope *scope, MacroAssignment *assignment, Arena *arena,
                             MacroText *result, Error *err)
{
    return expand_mapped(scope, frame_of(assignment), arena, result, err);
}

bool macro_expand_text(MacroScope *scope, const MacroText *text, Arena *arena, MacroText *result,
                       Error *err)
{
    return expand_mapped(scope, (Frame){.rest = text->text, .map = text}, arena, result, err);
}

bool macro_append_assignment(MacroScope *scope, MacroAssignment *assignment, Buf *out, Error *err)
{
    return append(scope, frame_of(assignment), false, out, err);
}

bool macro_append_text(MacroScope *scope, Str text, Buf *out, Error *err)
{
    return append(scope, (Frame){.rest = text}, false, out, err);
}

bool macro_append_raw(MacroScope *scope, MacroAssignment *assignment, Buf *out, Error *err)
{
    return append(scope, frame_of(assignment), true, out, err);
}
