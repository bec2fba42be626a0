/* A job, its slot and some rules, all from text, for the tests of policy. */
#pragma once

#include "classad/lines.h"
#include "policy/usage.h"
#include "policy/verdict.h"
#include "unit.h"

enum { START = 1700000000 };

typedef struct {
    Arena arena;
    Ad *job, *slot;
    Subject subject;
} Fixture;

/* `knobs` is "NAME = text" lines, with no macros. */
static inline bool fixture_look_up(const void *knobs, const char *name, Arena *arena, Str *text,
                                   Origin *origin, Error *err)
{
    (void)arena, (void)err;
    Str rest = str_from(knobs), line, key, value;
    for (int number = 1; str_next_line(&rest, &line); number++) {
        if (str_cut(line, '=', &key, &value) && str_is(str_trim(key), name)) {
            *text = value;
            *origin = (Origin){"site.conf", number, 1};
        }
    }
    return true;
}

static inline int fixture_new(void **state)
{
    *state = xcalloc(1, sizeof(Fixture));
    return 0;
}

static inline int fixture_free(void **state)
{
    arena_free(&((Fixture *)*state)->arena);
    free(*state);
    return 0;
}

#define POLICY_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_new, fixture_free)

/* Job 12.0 has just started on a slot of 128 MB; `job` adds to its ad. */
static inline Fixture *given(void **state, const char *knobs, const char *job)
{
    Fixture *fixture = *state;
    Error err = {0};
    const Rules *rules = rules_load(&fixture->arena, fixture_look_up, knobs, &err);
    assert_string_equal(err.message, "");
    fixture->job = ad_load(&fixture->arena,
                           STR("ClusterId = 12\nProcId = 0\nJobStatus = 2\nJobUniverse = 5\n"
                               "RequestMemory = 128\nImageSize = 100\nNumJobStarts = 1\n"
                               "JobCurrentStartDate = 1700000000\n"
                               "JobCurrentStartExecutingDate = 1700000000\n"),
                           NULL);
    assert_int_equal(ad_add_lines(fixture->job, str_from(job), SYNTAX_OLD), 0);
    fixture->slot = ad_load(&fixture->arena, STR("Name = \"slot1_1@here\"\nMemory = 128\n"), NULL);
    fixture->subject = (Subject){rules, fixture->job, fixture->slot, START, false};
    return fixture;
}

static inline void use_bytes(Fixture *fixture, int64_t bytes)
{
    usage_write(fixture->job, fixture->slot, &(Usage){.memory_bytes = bytes});
}

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            assert_string_equal(text, part);                                                       \
    } while (0)
