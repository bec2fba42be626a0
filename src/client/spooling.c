#include "client/spooling.h"

#include "engine/run/spooled_inputs.h"
#include "sys/claim.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

bool spooling_begin(Spooling *spooling, const char *home, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *parent = path_join(&arena, home, SPOOLED_FOLDER);
    if (!folder_make(parent, S_IRWXU, err) || !folder_sync(home, err))
        return false;
    *spooling = (Spooling){.home = home, .claims_fd = claims_open(parent)};
    if (spooling->claims_fd < 0)
        return fail_errno(err, "cannot open %s", parent);
    spooling->sources.by_identity.arena = &spooling->arena;
    /* An input folder may hold the pool's own: `to` is then passed over. */
    spooling->copy = (TreeCopy){.arena = &spooling->arena,
                                .from = "/",
                                .to = arena_cstr(&spooling->arena, str_from(parent)),
                                .sources = &spooling->sources};
    return true;
}

static bool copy_result(const Spooling *spooling, Error *err)
{
    if (!spooling->copy.failed)
        return true;
    *err = spooling->copy.err;
    return fail_context(err, NO_ORIGIN, "cannot spool the jobs' inputs");
}

bool spooling_add_job(Spooling *spooling, const Ad *job, Error *err)
{
    Str folder = str_from(spooled_folder(job));
    if (!spooling->folders.count || !str_equal(VEC_LAST(&spooling->folders), folder)) {
        if (!claim_make(spooling->claims_fd, ad_get_int(job, "ClusterId", 0)))
            return fail_errno(err, "cannot lock %s", spooling->copy.to);
        VEC_PUSH_IN(&spooling->arena, &spooling->folders, arena_str(&spooling->arena, folder));
        if (!folder_make(folder.ptr, S_IRWXU, err))
            return false;
    }
    spooled_inputs_copy(&spooling->copy, job);
    return copy_result(spooling, err);
}

bool spooling_sync(Spooling *spooling, Error *err)
{
    tree_copy_sync(&spooling->copy);
    return copy_result(spooling, err) && folder_sync(spooling->copy.to, err);
}

void spooling_end(Spooling *spooling, bool may_be_queued)
{
    Error ignored; /* the service removes what is left */
    VEC_EACH(folder, &spooling->folders) {
        if (!may_be_queued)
            folder_remove(folder->ptr, &ignored);
    }
    fd_close(&spooling->claims_fd);
    arena_free(&spooling->arena);
}
