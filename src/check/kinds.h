/* The kinds of finding. docs/checks.md has an example of each. */
#pragma once

#include <stdbool.h>

typedef enum {
    /* The text is not what it seems */
    KIND_SYNTAX_ERROR,
    KIND_SMART_QUOTES,
    KIND_TRAILING_COMMENT,
    KIND_CONTINUED_COMMENT,
    KIND_UNIT_SUFFIX,
    KIND_UNDEFINED_MACRO,
    KIND_MALFORMED_MACRO,
    KIND_MACRO_PRECEDENCE,
    KIND_UNBRACKETED_ARGUMENT,
    KIND_OPERATOR_PRECEDENCE,
    KIND_ENVIRONMENT_COMMA,
    /* Names and types */
    KIND_UNKNOWN_FUNCTION,
    KIND_BAD_ARGUMENTS,
    KIND_MISSPELT_ATTRIBUTE,
    KIND_UNKNOWN_ATTRIBUTE,
    KIND_SUBMIT_NAME,
    KIND_WRONG_AD,
    KIND_TYPE_MISMATCH,
    KIND_UNDEFINED_COMPARISON,
    KIND_UNDEFINED_POISONING,
    /* Sizes */
    KIND_UNIT_MISMATCH,
    KIND_IMPLAUSIBLE_SIZE,
    KIND_INTEGER_DIVISION,
    KIND_MARGIN_WRONG_SIDE,
    KIND_INVERTED_COMPARISON,
    KIND_VIRTUAL_SIZE,
    KIND_PAGE_CACHE,
    KIND_MEMORY_LIMIT,
    /* When rules fire */
    KIND_WRONG_CLOCK,
    KIND_MISSING_STATUS_GUARD,
    KIND_STALE_USAGE,
    KIND_NEVER_FIRES,
    KIND_ALWAYS_FIRES,
    KIND_HIDDEN_PREEMPT,
    KIND_RESTART_LOOP,
    /* Releases and retries */
    KIND_UNBOUNDED_RELEASE,
    KIND_WRONG_HOLD_CODE,
    KIND_NO_MEMORY_GROWTH,
    KIND_DROPPED_RETRY,
    KIND_UNCAPPED_RETRY,
    KIND_RETRY_SUBCODE,
    /* Settings */
    KIND_MISSPELT_KNOB,
    KIND_OVERWRITTEN_SETTING,
    KIND_INERT_SETTING,
    KIND_WRONG_VERSION,
    KIND_WRONG_HOST,
    KIND_DEFEATED_WRAPPER,
    KIND_NOT_READ,
    KIND_TEMPLATE,
    KIND_FILE_WARNING,
    KIND_REFUSED,
    KIND_COUNT,
} Kind;

typedef struct {
    const char *name;
    bool unevaluable; /* an error of this kind leaves a rule with no value to act on */
} KindInfo;

extern const KindInfo all_kinds[KIND_COUNT];

/* Those of a DAG's own statements. Ends in NULL. */
extern const char *const dag_kinds[];
