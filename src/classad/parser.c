/*
 * Recursive descent, with binary operators climbed by their precedence. Each function that returns
 * a node gives NULL once the lexer's Error is set.
 */
#include "classad/ad.h"
#include "classad/function.h"
#include "classad/lexer.h"
#include "classad/node.h"

typedef struct {
    Lexer lexer;
    int nesting;
} Parser;

typedef VEC(const Expr *) ExprVec;

static const Expr *parse_expression(Parser *parser);

static const Token *token_of(const Parser *parser)
{
    return &parser->lexer.token;
}

static bool at_mark(const Parser *parser, char mark)
{
    return token_of(parser)->kind == TOKEN_MARK && token_of(parser)->mark == mark;
}

static Operator operator_at(const Parser *parser)
{
    return token_of(parser)->kind == TOKEN_OPERATOR ? token_of(parser)->op : OP_NONE;
}

static bool advance(Parser *parser)
{
    return lexer_advance(&parser->lexer);
}

/* What people who know other languages mean by it. */
static const char *hint_for(Str found)
{
    static const char *const hints[][2] = {
        {"=", ": write == to compare"},
        {"and", ": write && for and"},
        {"or", ": write || for or"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (str_is(found, hints[i][0]))
            return hints[i][1];
    }
    return "";
}

static void refuse_token(Parser *parser, const char *wanted)
{
    enum { SHOWN_BYTES = 40 };
    Lexer *lexer = &parser->lexer;
    size_t start = lexer->token.start;
    Str found = str_slice(lexer->text, start, MIN(lexer->token.end, start + SHOWN_BYTES));
    if (lexer->token.kind == TOKEN_END)
        lexer_fail(lexer, lexer->previous_end, "expected %s, but the expression ends", wanted);
    else
        lexer_fail(lexer, start, "expected %s, but found '" STR_FMT "'%s", wanted, STR_ARG(found),
                   hint_for(found));
}

static bool expect_mark(Parser *parser, char mark)
{
    if (at_mark(parser, mark))
        return advance(parser);
    refuse_token(parser, (char[]){'\'', mark, '\'', '\0'});
    return false;
}

static const Name *expect_name(Parser *parser)
{
    if (token_of(parser)->kind != TOKEN_NAME) {
        refuse_token(parser, "an attribute name");
        return NULL;
    }
    const Name *name = token_of(parser)->name;
    return advance(parser) ? name : NULL;
}

/* Gives a node the bytes from `start` to the end of the last token taken. */
static Expr *finish(Parser *parser, Expr *node, size_t start)
{
    node->start = (uint32_t)start;
    node->end = (uint32_t)parser->lexer.previous_end;
    if (node->height <= EXPR_MAX_HEIGHT)
        return node;
    lexer_fail(&parser->lexer, start, "the expression chains more than %d operators",
               EXPR_MAX_HEIGHT);
    return NULL;
}

static Expr *finish_binary(Parser *parser, Operator op, const Expr *left, const Expr *right)
{
    if (!right)
        return NULL;
    Expr *node = node_new(parser->lexer.arena, EXPR_BINARY, (const Expr *[]){left, right}, 2);
    node->op = op;
    return finish(parser, node, left->start);
}

/* Every loop in the grammar passes through here. */
static const Expr *parse_nested(Parser *parser, const Expr *(*parse)(Parser *))
{
    if (parser->nesting > EXPR_MAX_NESTING) {
        lexer_fail(&parser->lexer, token_of(parser)->start,
                   "the expression is nested more than %d deep", EXPR_MAX_NESTING);
        return NULL;
    }
    parser->nesting++;
    const Expr *expr = parse(parser);
    parser->nesting--;
    return expr;
}

/* From the opening bracket to `closer`. */
static Expr *parse_items(Parser *parser, ExprKind kind, char closer)
{
    AUTO_VEC ExprVec items = {0};
    if (!advance(parser))
        return NULL;
    for (bool more = !at_mark(parser, closer); more;) {
        const Expr *item = parse_expression(parser);
        if (!item)
            return NULL;
        VEC_PUSH(&items, item);
        more = at_mark(parser, ',') || (kind == EXPR_CALL && at_mark(parser, ';'));
        if (more && !advance(parser))
            return NULL;
    }
    if (!expect_mark(parser, closer))
        return NULL;
    return node_new(parser->lexer.arena, kind, items.items, items.count);
}

static Expr *parse_record(Parser *parser)
{
    Ad *record = ad_new(parser->lexer.arena, NULL);
    do {
        if (!advance(parser))
            return NULL;
        if (at_mark(parser, ';') || at_mark(parser, ']'))
            continue;
        const Name *name = expect_name(parser);
        const Expr *expr = name && expect_mark(parser, '=') ? parse_expression(parser) : NULL;
        if (!expr)
            return NULL;
        ad_put_shared(record, name, expr);
    } while (at_mark(parser, ';'));
    return expect_mark(parser, ']') ? node_record(parser->lexer.arena, record) : NULL;
}

static Expr *parse_parens(Parser *parser)
{
    const Expr *inner = advance(parser) ? parse_expression(parser) : NULL;
    if (!inner || !expect_mark(parser, ')'))
        return NULL;
    return node_new(parser->lexer.arena, EXPR_PARENS, &inner, 1);
}

/* Takes ".name". */
static Expr *parse_scoped(Parser *parser, AttrScope scope, const Name *prefix)
{
    const Name *name = advance(parser) ? expect_name(parser) : NULL;
    if (!name)
        return NULL;
    Expr *node = node_new(parser->lexer.arena, EXPR_ATTR, NULL, 0);
    node->name = name;
    node->scope = scope;
    node->prefix = prefix;
    return node;
}

static Expr *parse_named(Parser *parser)
{
    const Name *name = expect_name(parser);
    if (!name)
        return NULL;
    if (at_mark(parser, '.') && name_equal(name, NAME("MY")))
        return parse_scoped(parser, SCOPE_MY, name);
    if (at_mark(parser, '.') && name_equal(name, NAME("TARGET")))
        return parse_scoped(parser, SCOPE_TARGET, name);

    bool is_call = at_mark(parser, '(');
    Expr *node = is_call ? parse_items(parser, EXPR_CALL, ')')
                         : node_new(parser->lexer.arena, EXPR_ATTR, NULL, 0);
    if (node) {
        node->name = name;
        node->function = is_call ? function_find(name->text) : NULL;
    }
    return node;
}

static Expr *parse_primary(Parser *parser)
{
    if (token_of(parser)->kind == TOKEN_LITERAL) {
        Expr *node = node_literal(parser->lexer.arena, token_of(parser)->value);
        return advance(parser) ? node : NULL;
    }
    if (token_of(parser)->kind == TOKEN_NAME)
        return parse_named(parser);
    if (at_mark(parser, '('))
        return parse_parens(parser);
    if (at_mark(parser, '{'))
        return parse_items(parser, EXPR_LIST, '}');
    if (at_mark(parser, '['))
        return parse_record(parser);
    if (at_mark(parser, '.'))
        return parse_scoped(parser, SCOPE_ROOT, NULL);
    refuse_token(parser, "a value");
    return NULL;
}

static Expr *parse_select(Parser *parser, const Expr *base)
{
    const Name *name = advance(parser) ? expect_name(parser) : NULL;
    if (!name)
        return NULL;
    Expr *node = node_new(parser->lexer.arena, EXPR_SELECT, &base, 1);
    node->name = name;
    return node;
}

static Expr *parse_subscript(Parser *parser, const Expr *base)
{
    const Expr *index = advance(parser) ? parse_expression(parser) : NULL;
    if (!index || !expect_mark(parser, ']'))
        return NULL;
    return node_new(parser->lexer.arena, EXPR_SUBSCRIPT, (const Expr *[]){base, index}, 2);
}

/* HTCondor reads ?: here, so it binds tighter than any other operator, even a unary one. */
static const Expr *parse_postfix(Parser *parser)
{
    size_t start = token_of(parser)->start;
    Expr *node = parse_primary(parser);
    while (node && finish(parser, node, start)) {
        if (at_mark(parser, '.'))
            node = parse_select(parser, node);
        else if (at_mark(parser, '['))
            node = parse_subscript(parser, node);
        else if (operator_at(parser) != OP_ELVIS)
            return node;
        else if (advance(parser))
            return finish_binary(parser, OP_ELVIS, node, parse_nested(parser, parse_postfix));
        else
            break;
    }
    return NULL;
}

static const Expr *parse_unary(Parser *parser)
{
    Operator op = operator_at(parser);
    if (op == OP_ADD)
        op = OP_PLUS;
    else if (op == OP_SUBTRACT)
        op = OP_MINUS;
    if (op < OP_PLUS)
        return parse_postfix(parser);

    size_t start = token_of(parser)->start;
    const Expr *operand = advance(parser) ? parse_nested(parser, parse_unary) : NULL;
    if (!operand)
        return NULL;
    Expr *node = node_new(parser->lexer.arena, EXPR_UNARY, &operand, 1);
    node->op = op;
    return finish(parser, node, start);
}

/* Takes the operators that bind tighter than `floor`. */
static const Expr *parse_binary(Parser *parser, int floor)
{
    const Expr *left = parse_unary(parser);
    while (left) {
        Operator op = operator_at(parser);
        if (op >= OP_PLUS || operator_precedence(op) <= floor)
            break;
        if (!advance(parser))
            return NULL;
        left = finish_binary(parser, op, left, parse_binary(parser, operator_precedence(op)));
    }
    return left;
}

/* From the colon of "a ? : b". */
static const Expr *parse_spaced_elvis(Parser *parser, const Expr *left)
{
    Expr *node =
        advance(parser) ? finish_binary(parser, OP_ELVIS, left, parse_expression(parser)) : NULL;
    if (node)
        node->is_spaced = true;
    return node;
}

static const Expr *parse_conditional(Parser *parser)
{
    const Expr *condition = parse_binary(parser, 0);
    if (!condition || !at_mark(parser, '?'))
        return condition;
    if (!advance(parser))
        return NULL;
    if (at_mark(parser, ':'))
        return parse_spaced_elvis(parser, condition);

    const Expr *then = parse_expression(parser);
    const Expr *otherwise = then && expect_mark(parser, ':') ? parse_expression(parser) : NULL;
    if (!otherwise)
        return NULL;
    const Expr *children[] = {condition, then, otherwise};
    return finish(parser, node_new(parser->lexer.arena, EXPR_TERNARY, children, 3),
                  condition->start);
}

static const Expr *parse_expression(Parser *parser)
{
    return parse_nested(parser, parse_conditional);
}

const Expr *expr_parse_as(Arena *arena, Str text, Syntax syntax, Error *err)
{
    Parser parser = {.lexer = {.arena = arena, .text = text, .syntax = syntax, .err = err}};
    if (text.len > EXPR_MAX_BYTES) {
        lexer_fail(&parser.lexer, 0, "the expression is longer than %d MB", EXPR_MAX_BYTES >> 20);
        return NULL;
    }
    const Expr *expr = advance(&parser) ? parse_expression(&parser) : NULL;
    if (expr && token_of(&parser)->kind != TOKEN_END) {
        refuse_token(&parser, "an operator");
        return NULL;
    }
    return expr;
}

const Expr *expr_parse(Arena *arena, Str text, Error *err)
{
    return expr_parse_as(arena, text, SYNTAX_OLD, err);
}

const Expr *expr_parse_or_error(Arena *arena, Str text, Syntax syntax)
{
    Error ignored;
    const Expr *expr = expr_parse_as(arena, text, syntax, &ignored);
    return expr ? expr : node_literal(arena, ERROR_VALUE);
}
