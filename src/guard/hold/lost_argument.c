#include "guard/hold/lost_argument.h"

#include "guard/hold/tracee.h"
#include "sys/procfs.h"

#include <errno.h>

static bool is_same_call(const Call *a, const Call *b)
{
    return a->number == b->number &&
           memcmp(a->args + 1, b->args + 1, sizeof a->args - sizeof *a->args) == 0;
}

/* A write to a stored file comes short only when the disk is full. */
static bool could_be_it(const TraceeFile *file, FirstArgument role)
{
    switch (role) {
    case FIRST_IS_READ:
        return file->can_read && file->kind != FILE_KIND_EMPTY &&
               file->kind != FILE_KIND_POLL_SET && file->kind != FILE_KIND_RING;
    case FIRST_IS_WRITTEN:
        return file->can_write && file->kind >= FILE_KIND_ENDLESS;
    case FIRST_IS_POLL_SET:
        return file->kind == FILE_KIND_POLL_SET;
    case FIRST_IS_RING:
        return file->kind == FILE_KIND_RING;
    default:
        return file->kind != FILE_KIND_EMPTY && file->kind != FILE_KIND_OTHER;
    }
}

static bool would_be_cut(EndedCall *ended, uint64_t first)
{
    Remainder trial = {0};
    ended->call.args[0] = first;
    Cut cut = call_assess(ended, &trial);
    remainder_free(&trial);
    return cut != CUT_NOTHING;
}

typedef struct {
    int fd; /* the only file that it can be, or -1 */
    bool may_be_cut;
} Candidates;

static Candidates find_candidates(EndedCall *ended, FirstArgument role)
{
    AUTO_VEC PidVec fds = {0};
    proc_list(ended->tid, "fd", &fds);
    Candidates found = {.fd = -1};
    TraceeFile first = {0};
    bool is_only = true;
    VEC_EACH(fd, &fds) {
        TraceeFile file = tracee_file(ended->tid, *fd);
        if (!could_be_it(&file, role))
            continue;
        bool is_never_cut = file.kind == FILE_KIND_STORED && role == FIRST_IS_READ;
        found.may_be_cut |= !is_never_cut && would_be_cut(ended, (uint64_t)*fd);
        if (found.fd < 0) {
            found.fd = *fd;
            first = file;
        } else { /* the same pipe or socket may be there twice, as after 2>&1 */
            is_only &= file.kind >= FILE_KIND_PIPE && file.inode == first.inode &&
                       file.kind == first.kind && file.blocks == first.blocks;
        }
    }
    found.fd = is_only ? found.fd : -1;
    return found;
}

Cut call_assess_without_first_argument(EndedCall *ended, const Call *asleep_in, Remainder *rest)
{
    FirstArgument role = call_first_argument(ended->call.number);
    bool is_untouched = ended->result == -EINTR;
    Candidates found = {.fd = -1};
    if (role == FIRST_IS_NO_FILE)
        found.may_be_cut = would_be_cut(ended, 0);
    else if (ended->result >= 0 || is_untouched)
        found = find_candidates(ended, role);
    if (!found.may_be_cut && !is_untouched)
        return CUT_NOTHING;

    /* It may have woken since, and sent the same data elsewhere: so that is no proof for a
     * transfer. */
    if (is_same_call(asleep_in, &ended->call) && (is_untouched || role == FIRST_IS_NO_FILE))
        ended->call.args[0] = asleep_in->args[0];
    else if (found.fd >= 0 && (!is_untouched || role >= FIRST_IS_POLL_SET))
        ended->call.args[0] = (uint64_t)found.fd;
    else
        return CUT_BEYOND_REPAIR;
    return call_assess(ended, rest);
}
