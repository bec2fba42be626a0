#include "engine/live.h"

#include "engine/codec.h"
#include "engine/live_page.h"
#include "sys/fd.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

const char *live_page_path(Arena *arena, const char *home, const char *name)
{
    return arena_printf(arena, "%s/" LIVE_FOLDER "/%s", home, name);
}

static bool read_next_page(int fd, LivePage *page)
{
    *page = (LivePage){0}; /* a guard of format 1 has no figures for a lease */
    return fd >= 0 &&
           read(fd, page, sizeof *page) >= (ssize_t)offsetof(LivePage, usage.lease_bytes) &&
           page->version == ENGINE_FORMAT_VERSION;
}

bool live_page_read(const char *path, LivePage *page)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return read_next_page(fd, page);
}

LivePage *live_page_map(const char *path, Error *err)
{
    /* Writing it first takes its room on the disk, which a store to a mapping could not report. */
    static const LivePage blank = {.version = ENGINE_FORMAT_VERSION};
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && fd_write_all(fd, MAP_KEY(blank))) {
        LivePage *page = mmap(NULL, sizeof blank, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page != MAP_FAILED)
            return page;
    }
    error_set_errno(err, "cannot make %s", path);
    return NULL;
}

void live_page_unmap(LivePage *page)
{
    if (page)
        munmap(page, sizeof *page);
}

static void add_usage(Arena *arena, const LivePage *page, RunUsages *list)
{
    Timeline timeline = page->usage.timeline;
    timeline.count = MIN(timeline.count, TIMELINE_STEPS);
    if (page->run.attempt)
        VEC_PUSH_IN(arena, list,
                    (RunUsage){.run = page->run,
                               .memory_bytes = page->usage.memory_bytes,
                               .peak_bytes = page->usage.peak_bytes,
                               .user_cpu_us = page->usage.user_cpu_us,
                               .system_cpu_us = page->usage.system_cpu_us,
                               .lease_bytes = page->usage.lease_bytes,
                               .is_held = page->usage.is_held,
                               .timeline = timeline});
}

/* A Slurm worker's file has the pages of all its guards. */
RunUsages live_usage_list(Arena *arena, const char *home)
{
    RunUsages list = {0};
    StrVec names = {0};
    Error ignored;
    folder_list(arena, path_join(arena, home, LIVE_FOLDER), &names, &ignored);
    VEC_EACH(name, &names) {
        AUTO_CLOSE int fd = open(live_page_path(arena, home, name->ptr), O_RDONLY | O_CLOEXEC);
        for (LivePage page; read_next_page(fd, &page);)
            add_usage(arena, &page, &list);
    }
    return list;
}
