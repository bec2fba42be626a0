/* Cuts an expression into tokens, one at a time, for the parser. */
#pragma once

#include "classad/expr.h"

typedef enum {
    TOKEN_END,
    TOKEN_LITERAL,
    TOKEN_NAME,
    TOKEN_OPERATOR,
    TOKEN_MARK, /* one of ( ) [ ] { } , ; . ? : = */
} TokenKind;

typedef struct {
    TokenKind kind;
    size_t start, end;
    union {
        Value value;
        const Name *name;
        Operator op; /* + and - are OP_ADD and OP_SUBTRACT wherever they stand */
        char mark;
    };
} Token;

/* Set the first four fields, zero the rest, and call lexer_advance for the first token. */
typedef struct {
    Arena *arena; /* for strings */
    Str text;
    Syntax syntax;
    Error *err;
    Token token;
    size_t previous_end;
} Lexer;

bool lexer_advance(Lexer *lexer);

/* Fails as expr_parse says. */
#define lexer_fail(lexer, offset, ...)                                                             \
    fail_at((lexer)->err, ((Origin){.column = (int)(offset) + 1}), __VA_ARGS__)

/* Whether a word would be read as something other than a name. */
bool lexer_reserves(Str word);

/* Undoes the new syntax's escapes. The result ends in NUL. */
Str string_unescape(Arena *arena, Str escaped);
