/*
 * The tree of a ClassAd expression. It keeps what was written: parentheses are nodes, names keep
 * their spelling, and each node knows its bytes in the parsed text. Every operand, argument and
 * item is in `children`, so one loop walks any tree. Trees never change, and may be shared.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "classad/name.h"
#include "classad/value.h"

typedef struct Function Function;

/*
 * HTCondor has two syntaxes, which differ within strings. In the old one, a backslash is itself
 * except before a quote, so "C:\temp" means what it says and no string can hold a line break. In
 * the new one, a backslash begins an escape as in C.
 */
typedef enum {
    SYNTAX_OLD,    /* config and submit files, -constraint, -long and history files */
    SYNTAX_NEW,    /* [a = 1; b = 2] files, and expressions within JSON and XML */
    SYNTAX_STORED, /* ours: the new syntax, printed on one line so that nothing is lost */
} Syntax;

typedef enum {
    EXPR_LITERAL,   /* `value`, which is not a list or an ad */
    EXPR_ATTR,      /* `name`, within `scope` */
    EXPR_SELECT,    /* children[0].name */
    EXPR_SUBSCRIPT, /* children[0][children[1]] */
    EXPR_PARENS,    /* (children[0]) */
    EXPR_UNARY,     /* op children[0] */
    EXPR_BINARY,    /* children[0] op children[1] */
    EXPR_TERNARY,   /* children[0] ? children[1] : children[2] */
    EXPR_CALL,      /* name(children...) */
    EXPR_LIST,      /* {children...} */
    EXPR_RECORD,    /* `record`: [a = 1; b = 2] */
} ExprKind;

typedef enum {
    OP_NONE,
    OP_ELVIS, /* a ?: b */
    OP_OR,
    OP_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_IS,   /* =?= */
    OP_ISNT, /* =!= */
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_RIGHT_UNSIGNED,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MODULO,
    OP_PLUS, /* the last four are unary */
    OP_MINUS,
    OP_NOT,
    OP_BIT_NOT,
} Operator;

typedef enum {
    SCOPE_ANY,    /* Name: in MY, and failing that in TARGET */
    SCOPE_MY,     /* MY.Name */
    SCOPE_TARGET, /* TARGET.Name */
    SCOPE_ROOT,   /* .Name: in the outermost ad */
} AttrScope;

struct Expr {
    ExprKind kind;
    Operator op;
    uint32_t start, end; /* byte offsets in the parsed text; both 0 in a node made by hand */
    uint32_t height;     /* 0 for a leaf */
    uint32_t count;
    const Expr *const *children;
    union {
        Value value;
        const Ad *record;
        bool is_spaced; /* an OP_ELVIS written "? :", which binds as loosely as a conditional */
        struct {
            const Name *name;
            AttrScope scope;
            union {
                const Name *prefix;       /* MY or TARGET as it was spelt, or NULL */
                const Function *function; /* NULL if there is none of that name */
            };
        };
    };
};

enum {
    EXPR_MAX_NESTING = 500, /* of brackets, calls, conditionals and unary operators */
    EXPR_MAX_HEIGHT = 5000, /* of the tree; each operator in a || b || c adds one */
    EXPR_MAX_BYTES = 4 << 20,
};

/*
 * Parses all of `text`, in the old syntax. The tree borrows nothing from `text`. On failure the
 * error has no file or line, and `err->column` is 1 + the byte offset of the fault: give it its
 * place with expr_error_offset and error_locate.
 */
const Expr *expr_parse(Arena *arena, Str text, Error *err);
const Expr *expr_parse_as(Arena *arena, Str text, Syntax syntax, Error *err);

/* For text that is data: what does not parse is the literal ERROR. */
__attribute__((returns_nonnull)) const Expr *expr_parse_or_error(Arena *arena, Str text,
                                                                 Syntax syntax);

static inline size_t expr_error_offset(const Error *err)
{
    return err->column > 0 ? (size_t)err->column - 1 : 0;
}

/* A node for any value; a string is copied, and a list or an ad is borrowed. */
const Expr *expr_from_value(Arena *arena, Value value);

/* Joins two trees, which are borrowed, adding parentheses where precedence needs them. */
const Expr *expr_binary(Arena *arena, Operator op, const Expr *left, const Expr *right);

/* `items` is copied; the trees are borrowed. */
const Expr *expr_list(Arena *arena, const Expr *const *items, size_t count);

/* A copy of the whole tree. */
const Expr *expr_copy(Arena *arena, const Expr *expr);

static inline const Expr *expr_skip_parens(const Expr *expr)
{
    while (expr->kind == EXPR_PARENS)
        expr = expr->children[0];
    return expr;
}

/* Calls `visit` on each node, parents first and into records; false skips what is below a node. */
void expr_walk(const Expr *expr, bool (*visit)(const Expr *node, void *context), void *context);

/* "&&", "=?=". */
const char *operator_text(Operator op);

/* Higher binds tighter. */
int operator_precedence(Operator op);

static inline bool operator_compares(Operator op)
{
    return op >= OP_EQUAL && op <= OP_GREATER_EQUAL;
}
