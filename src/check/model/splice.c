#include "check/model/splice.h"

#include "check/model/linear.h"

enum { MAX_ROUNDS = 4, MAX_SPLICED_BYTES = 64 << 10 };

typedef struct {
    Arena *arena;
    const MacroText *whole;
    size_t copied; /* of `whole` */
    Buf text;
    MacroText result;
} Splice;

static void add_text(Splice *splice, MacroText part)
{
    VEC_EACH(piece, &part.pieces) {
        VEC_PUSH_IN(splice->arena, &splice->result.pieces, *piece);
        VEC_LAST(&splice->result.pieces).start += (uint32_t)splice->text.len;
    }
    buf_add(&splice->text, part.text);
}

static void copy_up_to(Splice *splice, size_t end)
{
    if (end > splice->copied)
        add_text(splice, macro_text_slice(splice->arena, splice->whole, splice->copied, end));
    splice->copied = MAX(splice->copied, end);
}

static void add_word(Splice *splice, const char *word, MacroPlace place, const MacroLink *via)
{
    MacroPiece piece = {.computed = true, .place = place, .via = via};
    add_text(splice, (MacroText){.text = str_from(word), .pieces = {&piece, 1, 1}});
}

static MacroText finish(Splice *splice)
{
    copy_up_to(splice, splice->whole->text.len);
    splice->result.text = arena_str(splice->arena, buf_str(&splice->text));
    buf_free(&splice->text);
    return splice->result;
}

static bool is_operand_gap(Str text, size_t at)
{
    Str before = str_trim_right(str_slice(text, 0, at)), after = str_trim_left(str_skip(text, at));
    return (!before.len || strchr("(,{&|<>=!+-*/?:\"", before.ptr[before.len - 1])) &&
           (!after.len || strchr("),}&|<>=!+-*/?:\"", after.ptr[0]));
}

static bool is_of_environment(const MacroPiece *piece)
{
    return piece->computed &&
           str_starts_with(spot_text((Spot){piece->place, strlen("$ENV(")}), STR("$ENV("));
}

static MacroText without_environment(Arena *arena, const MacroText *text)
{
    Splice splice = {.arena = arena, .whole = text};
    VEC_EACH(piece, &text->pieces) {
        if (!is_of_environment(piece))
            continue;
        copy_up_to(&splice, piece->start);
        add_word(&splice, STAND_IN, piece->place, piece->via);
        splice.copied = piece < &VEC_LAST(&text->pieces) ? piece[1].start : text->text.len;
    }
    return splice.text.len ? finish(&splice) : *text;
}

bool splice_stand_ins(Arena *arena, const MacroText *text, MacroText *result, bool *as_operands)
{
    Splice splice = {.arena = arena, .whole = text};
    *as_operands = true;
    VEC_EACH(flaw, &text->flaws) {
        if (flaw->kind != FLAW_UNDEFINED)
            continue;
        *as_operands &= is_operand_gap(text->text, flaw->at);
        copy_up_to(&splice, MIN(flaw->at, text->text.len));
        add_word(&splice, STAND_IN, flaw->place, flaw->via);
    }
    MacroText filled = splice.text.len ? finish(&splice) : *text;
    *result = without_environment(arena, &filled);
    return result->text.ptr != text->text.ptr;
}

static bool has_scopes(const Expr *expr)
{
    bool found = expr->kind == EXPR_ATTR && expr->scope != SCOPE_ANY;
    for (uint32_t i = 0; i < expr->count && !found; i++)
        found = has_scopes(expr->children[i]);
    return found;
}

/* An attribute of the other ad sees MY and TARGET the other way round. */
static const Formula *definition_of(const Checker *checker, const Formula *formula,
                                    const Expr *node)
{
    const Formula *own =
        node->kind == EXPR_ATTR ? map_get(&checker->attributes, node->name->text) : NULL;
    if (!own || !own->expr || own->role != ROLE_ATTRIBUTE || own->guessed || own->partial ||
        catalogue_find(node->name->text))
        return NULL;
    const RoleInfo *role = role_info(formula->role);
    bool is_mine = node->scope != SCOPE_TARGET && own->published_in & role->my;
    bool is_targets = node->scope != SCOPE_MY && own->published_in & role->target;
    return is_mine || (is_targets && !has_scopes(own->expr)) ? own : NULL;
}

/* What the node stands for, if that is more than a constant. */
static bool find_replacement(Checker *checker, const Formula *formula, const Expr *node,
                             MacroText *part)
{
    bool evaluates = is_call(node, "eval") && node->count == 1;
    const Expr *operand = evaluates ? expr_skip_parens(node->children[0]) : node;
    const Formula *own = definition_of(checker, formula, operand);
    double constant;
    if (!evaluates) {
        *part = own ? own->text : (MacroText){0};
        return own && expr_skip_parens(own->expr)->kind != EXPR_LITERAL &&
               !constant_value(checker, own->expr, &constant);
    }
    const Expr *string = own ? expr_skip_parens(own->expr) : operand;
    const MacroText *holder = own ? &own->text : &formula->text;
    Error ignored;
    if (string->kind != EXPR_LITERAL || string->value.type != VALUE_STRING)
        return false;
    *part = macro_text_slice(checker->arena, holder, string->start + 1, string->end - 1);
    return str_equal(part->text, string->value.string) &&
           expr_parse(checker->arena, part->text, &ignored);
}

static void replace_within(Splice *splice, Checker *checker, const Formula *formula,
                           const Expr *node)
{
    MacroText part;
    if (splice->text.len < MAX_SPLICED_BYTES && find_replacement(checker, formula, node, &part)) {
        Spot spot = spot_in_text(&formula->text, node->start, node->end);
        copy_up_to(splice, node->start);
        add_word(splice, "(", spot.place, spot.via);
        add_text(splice, part);
        add_word(splice, ")", spot.place, spot.via);
        splice->copied = node->end;
        return;
    }
    for (uint32_t i = 0; i < node->count; i++)
        replace_within(splice, checker, formula, node->children[i]);
}

void splice_definitions(Checker *checker, Formula *formula)
{
    for (int round = 0; round < MAX_ROUNDS && checker_has_room(checker); round++) {
        Splice splice = {.arena = checker->arena, .whole = &formula->text};
        replace_within(&splice, checker, formula, formula->expr);
        if (splice.text.len == 0)
            return;
        MacroText text = finish(&splice);
        Error ignored;
        const Expr *expr = expr_parse_as(checker->arena, text.text, formula->syntax, &ignored);
        if (!expr)
            return;
        formula->text = text;
        formula->expr = expr;
    }
}
