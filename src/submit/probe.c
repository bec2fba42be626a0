#include "submit/probe.h"

#include "base/units.h"
#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REMEMBERED_PATHS = 4096, UNASKED = -1 };

typedef struct {
    FileFacts facts;
    bool walked;
    int read_error, write_error, is_crlf_script; /* each may be UNASKED */
} Known;

static void add_file(FileSize *size, const struct stat *status)
{
    if (S_ISREG(status->st_mode)) {
        size->bytes += status->st_size;
        size->kib += divide_up(status->st_size, KIB);
    }
}

static Known *look(FileProbe *probe, const char *path)
{
    static Known unseen;
    if (probe->offline)
        return &unseen;
    Known *known = map_get(&probe->known, str_from(path));
    if (known)
        return known;
    if (probe->known.count % REMEMBERED_PATHS == 0) {
        arena_reset(&probe->arena);
        probe->known = (Map){.arena = &probe->arena};
    }
    known = ARENA_NEW(&probe->arena, Known);
    known->read_error = known->write_error = known->is_crlf_script = UNASKED;
    struct stat status;
    if (stat(path, &status) == 0) {
        known->facts.is_folder = S_ISDIR(status.st_mode);
        add_file(&known->facts.size, &status);
    } else {
        known->facts.error = known->read_error = known->write_error = errno;
    }
    map_put(&probe->known, arena_str(&probe->arena, str_from(path)), known);
    return known;
}

FileFacts probe_stat(FileProbe *probe, const char *path)
{
    return look(probe, path)->facts;
}

FileSize probe_size(FileProbe *probe, const char *path)
{
    Known *known = look(probe, path);
    if (known->facts.is_folder && !known->walked) {
        known->walked = true;
        FTS *walk = fts_open((char *[]){arena_cstr(&probe->arena, str_from(path)), NULL},
                             FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
        for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
            if (entry->fts_info == FTS_F)
                add_file(&known->facts.size, entry->fts_statp);
        }
        if (walk)
            fts_close(walk);
    }
    return known->facts.size;
}

int probe_readable(FileProbe *probe, const char *path)
{
    Known *known = look(probe, path);
    if (known->read_error == UNASKED)
        known->read_error = access(path, R_OK) == 0 ? 0 : errno;
    return known->read_error;
}

int probe_folder_writable(FileProbe *probe, const char *path)
{
    Known *known = look(probe, path);
    if (known->write_error == UNASKED)
        known->write_error = !known->facts.is_folder          ? ENOTDIR
                             : access(path, W_OK | X_OK) == 0 ? 0
                                                              : errno;
    return known->write_error;
}

bool probe_is_crlf_script(FileProbe *probe, const char *path)
{
    Known *known = look(probe, path);
    if (known->is_crlf_script == UNASKED) {
        char start[256];
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        ssize_t len = fd < 0 ? 0 : read(fd, start, sizeof start);
        Str line, rest;
        known->is_crlf_script = len > 0 && str_cut((Str){start, (size_t)len}, '\n', &line, &rest) &&
                                str_starts_with(line, STR("#!")) && str_ends_with(line, STR("\r"));
    }
    return known->is_crlf_script;
}

void probe_free(FileProbe *probe)
{
    arena_free(&probe->arena);
}
