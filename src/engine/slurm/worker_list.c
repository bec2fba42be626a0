#include "engine/slurm/bulletin.h"
#include "sys/file.h"
#include "sys/folder.h"

void engine_slurm_workers(Arena *arena, const char *home, StrVec *ads)
{
    const char *folder = spool_path(arena, home, WORKERS_FOLDER);
    StrVec names = {0};
    Error gone; /* there are none, or that one has just left */
    folder_list(arena, folder, &names, &gone);
    VEC_EACH(name, &names) {
        Str ad;
        if (file_read(arena, arena_printf(arena, "%s/%s/" WORKER_AD_FILE, folder, name->ptr),
                      SPOOL_FILE_LIMIT_BYTES, &ad, &gone))
            VEC_PUSH_IN(arena, ads, ad);
    }
}
