#include "schedd/staging.h"

#include "policy/guard_report.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { LARGEST_PROGRAM_BYTES = 256 << 20 };

/* A program that was linked statically has no loader, whose address this is. */
static const char *find_static(Arena *arena, const char *self, Error *err)
{
    if (getauxval(AT_BASE) == 0)
        return self;
    const char *beside = path_join(arena, path_folder(arena, self), "plimsoll-static");
    if (access(beside, R_OK) == 0)
        return beside;
    error_set(err, NO_ORIGIN, ENOENT, "only plimsoll-static can go with a job, and there is no %s",
              beside);
    return NULL;
}

static Staged staged_in(Arena *arena, const char *folder)
{
    return (Staged){path_join(arena, folder, SHIPPED_GUARD_NAME),
                    path_join(arena, folder, NODE_SUBMITTER_NAME)};
}

static bool make_copy(const char *folder, Str program, const Staged *staged, Error *err)
{
    if (access(staged->guard, X_OK) != 0 &&
        (!folder_make(folder, 0755, err) ||
         !file_replace(staged->guard, program, 0755, FILE_DURABLE, err)))
        return false;
    return symlink(SHIPPED_GUARD_NAME, staged->submitter) == 0 || errno == EEXIST ||
           fail_errno(err, "cannot make %s", staged->submitter);
}

bool staging_prepare(Arena *arena, bool makes_it, Staged *staged, Error *err)
{
    const char *self = path_of_self(arena, err);
    if (self && strcmp(path_name(arena, self), SHIPPED_GUARD_NAME) == 0) {
        *staged = staged_in(arena, path_folder(arena, self));
        return true;
    }
    AUTO_ARENA Arena scratch = {0};
    const char *source = self ? find_static(arena, self, err) : NULL;
    Str program;
    if (!source || !file_read(&scratch, source, LARGEST_PROGRAM_BYTES, &program, err))
        return false;

    const char *folder =
        path_absolute(arena, arena_printf(arena, ".plimsoll/%016" PRIx64, str_hash(program)), err);
    if (!folder)
        return false;
    if (strpbrk(folder, "\"\\,$\r\n"))
        return fail(err, "a submit file cannot name %s", folder);
    *staged = staged_in(arena, folder);
    return !makes_it || make_copy(folder, program, staged, err);
}
