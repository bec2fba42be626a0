#include "store/reserve.h"

#include "base/units.h"
#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A removal adds about 250 bytes to the database. Files are extended in steps, to do it seldom. */
enum { RESERVE_BYTES = 1 << 20, STEP_BYTES = 256 << 10, SPARE_BYTES = 128 << 10 };

static int64_t with_reserve(int64_t used_bytes)
{
    return divide_up(used_bytes + RESERVE_BYTES, STEP_BYTES) * STEP_BYTES;
}

/* SQLite cuts the file down to a whole number of chunks, so this is what keeps the reserve. */
static void keep_size(Db *db, int64_t bytes)
{
    int chunk_bytes = (int)(bytes / divide_up(MAX(bytes, 1), GIB));
    sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_CHUNK_SIZE, &chunk_bytes);
}

/* It goes through SQLite's own descriptor: closing another would drop this process's locks. */
bool reserve_for_db(Reserve *reserve, Db *db)
{
    int64_t used_bytes = db_number(db, "PRAGMA page_count", NULL) * STORE_PAGE_BYTES;
    sqlite3_int64 wanted_bytes = with_reserve(used_bytes);
    reserve->shortage = 0;
    if (db->failed || wanted_bytes <= reserve->db_bytes)
        return true;

    keep_size(db, STEP_BYTES);
    errno = 0;
    if (sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_SIZE_HINT, &wanted_bytes))
        reserve->shortage = errno ? errno : ENOSPC;
    struct stat file;
    if (stat(db->path, &file) == 0)
        reserve->db_bytes = file.st_size;
    keep_size(db, reserve->db_bytes);
    return !reserve->shortage;
}

static bool allocate(const char *path, int64_t from_bytes, int64_t to_bytes)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && posix_fallocate(fd, from_bytes, to_bytes - from_bytes) == 0;
}

bool reserve_for_log(Reserve *reserve, const char *path, int64_t used_bytes)
{
    int64_t wanted_bytes = with_reserve(used_bytes);
    if (wanted_bytes > reserve->log_bytes && allocate(path, reserve->log_bytes, wanted_bytes))
        reserve->log_bytes = wanted_bytes;
    return wanted_bytes <= reserve->log_bytes;
}

void spare_file_release(const char *path)
{
    unlink(path);
}

void spare_file_hold(const char *path)
{
    for (int64_t bytes = SPARE_BYTES; bytes >= STORE_PAGE_BYTES && !allocate(path, 0, bytes);)
        bytes /= 2;
}

bool disk_is_full(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return false;
    return disk.f_bavail * disk.f_frsize < SPARE_BYTES;
}
