#include "fuzz.h"

#include "sys/fd.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Enough to pass the limits on nesting; with no end to its files, a config could load for ever. */
enum { FILE_COUNT = 40 };

static Str main_file, other_files;
static int files_read;

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}

int fuzz_descriptor(Str bytes)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && fd_write_all(fd, bytes) && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

Str fuzz_main_file(void)
{
    return main_file;
}

/* The linker sends calls of file_read here. */
bool read_in_memory(Arena *arena, const char *path, size_t limit_bytes, Str *text,
                    Error *err) __asm__("__wrap_file_read");

bool read_in_memory(Arena *arena, const char *path, size_t limit_bytes, Str *text, Error *err)
{
    if (strcmp(path, FUZZ_MAIN_PATH) == 0) {
        *text = arena_str(arena, main_file);
        return true;
    }
    if (!other_files.len || other_files.len > limit_bytes || files_read++ >= FILE_COUNT)
        return fail(err, "cannot read %s", path);
    *text = arena_str(arena, other_files);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA Arena arena = {0};
    Str input = {(const char *)data, size};
    other_files = STR("");
    files_read = 0;
    str_cut(input, '\f', &main_file, &other_files);
    fuzz(&arena, input);
    return 0;
}
