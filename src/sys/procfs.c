#include "sys/procfs.h"

#include "base/escape.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_FORKNOEXEC = 0x40 }; /* the flags in stat */

typedef struct {
    char text[64];
} ProcPath;

static ProcPath proc_path(pid_t pid, const char *name)
{
    ProcPath path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

int64_t page_bytes(void)
{
    return getpagesize();
}

int proc_open(pid_t pid, const char *name)
{
    return open(proc_path(pid, name).text, O_RDONLY | O_CLOEXEC);
}

bool proc_read(pid_t pid, const char *name, Buf *text)
{
    return kernel_file_read(AT_FDCWD, proc_path(pid, name).text, text);
}

/* 81 (a) b) S 80 81 81 0 -1 4194304 95 0 0 0 3 1 0 0 20 0 1 0 5093 2990080 ... */
bool proc_parse_stat(Str text, ProcStat *stat)
{
    /* Numbered as in proc(5). */
    enum { PPID = 4, FLAGS = 9, MINFLT = 10, MAJFLT = 12, UTIME = 14, STIME, CUTIME, CSTIME };
    enum { THREADS = 20, STARTTIME = 22 };

    const char *name_end = memrchr(text.ptr, ')', text.len);
    Str rest = name_end ? str_skip(text, (size_t)(name_end - text.ptr) + 2) : STR("");
    if (!rest.len)
        return false;
    char state = rest.ptr[0];
    int64_t field[STARTTIME + 1];
    for (size_t i = PPID - 1; i < COUNT_OF(field); i++)
        field[i] = kernel_next_number(&rest);

    int64_t tick_us = 1000000 / sysconf(_SC_CLK_TCK);
    *stat = (ProcStat){
        .state = state,
        .forked = field[FLAGS] & PF_FORKNOEXEC,
        .is_exiting = field[FLAGS] & PF_EXITING,
        .is_io_worker = field[FLAGS] & PF_IO_WORKER,
        .parent = (pid_t)field[PPID],
        .threads = (int)field[THREADS],
        .faults = field[MINFLT] + field[MAJFLT],
        .user_cpu_us = (field[UTIME] + field[CUTIME]) * tick_us,
        .system_cpu_us = (field[STIME] + field[CSTIME]) * tick_us,
        .start_ticks = field[STARTTIME],
    };
    return true;
}

bool proc_read_stat(pid_t pid, ProcStat *stat, Buf *text)
{
    return proc_read(pid, "stat", text) && proc_parse_stat(buf_str(text), stat);
}

bool proc_read_thread_stat(pid_t pid, pid_t tid, ProcStat *stat, Buf *text)
{
    char name[32];
    snprintf(name, sizeof name, "task/%d/stat", tid);
    return proc_read(pid, name, text) && proc_parse_stat(buf_str(text), stat);
}

ShortText proc_name(pid_t pid)
{
    AUTO_BUF Buf text = {0};
    AUTO_BUF Buf printable = {0};
    escape_printable(&printable,
                     proc_read(pid, "comm", &text) ? str_trim(buf_str(&text)) : STR("a process"));
    ShortText name;
    snprintf(name.text, sizeof name.text, "%.20s (%d)", buf_cstr(&printable), pid);
    return name;
}

/* 730 227 203 5 0 89 0 */
void proc_parse_statm(Str text, ProcMemory *memory)
{
    memory->virtual = kernel_next_number(&text) * page_bytes();
    int64_t resident_bytes = kernel_next_number(&text) * page_bytes();
    memory->mapped = kernel_next_number(&text) * page_bytes();
    memory->anon = resident_bytes - memory->mapped;
}

static int64_t keyed_bytes(Str text, const char *key)
{
    return kernel_keyed_number(text, key, 0) * KIB;
}

/* RssAnon:	      96 kB */
void proc_parse_status(Str text, ProcMemory *memory)
{
    *memory = (ProcMemory){
        .virtual = keyed_bytes(text, "VmSize:"),
        .peak_virtual = keyed_bytes(text, "VmPeak:"),
        .anon = keyed_bytes(text, "RssAnon:"),
        .shmem = keyed_bytes(text, "RssShmem:"),
        .swap = keyed_bytes(text, "VmSwap:"),
    };
    memory->mapped = keyed_bytes(text, "RssFile:") + memory->shmem;
}

/* Pss_Anon:            104 kB */
bool proc_parse_rollup(Str text, ProcShare *share)
{
    int64_t anon_kib = kernel_keyed_number(text, "Pss_Anon:", -1);
    if (anon_kib < 0)
        return false;
    share->anon_bytes = anon_kib * KIB + keyed_bytes(text, "SwapPss:");
    share->shmem_bytes = keyed_bytes(text, "Pss_Shmem:");
    share->repeated_bytes =
        keyed_bytes(text, "Anonymous:") + keyed_bytes(text, "Swap:") - share->anon_bytes;
    return true;
}

/* 7f2c1000-7f2c3000 rw-s 00000000 00:01 32768    /SYSV00000000 (deleted) */
static bool parse_mapping_heading(Str line, ProcMapping *mapping)
{
    Str range, permissions, offset, device;
    if (!str_next_token(&line, " ", &range) || str_ends_with(range, STR(":")) ||
        !str_next_token(&line, " ", &permissions) || !str_next_token(&line, " ", &offset) ||
        !str_next_token(&line, " ", &device) || !line.len)
        return false;
    char *colon;
    unsigned major = (unsigned)strtoul(device.ptr, &colon, 16);
    mapping->device = makedev(major, (unsigned)strtoul(colon + 1, NULL, 16));
    mapping->inode = (ino_t)kernel_next_number(&line);
    mapping->is_sysv = str_starts_with(str_trim_left(line), STR("/SYSV"));
    return true;
}

bool proc_next_mapping(Str *rest, ProcMapping *mapping)
{
    for (Str line; str_next_line(rest, &line);) {
        if (parse_mapping_heading(line, mapping)) {
            mapping->share_bytes = keyed_bytes(*rest, "Pss:");
            return true;
        }
    }
    return false;
}

void proc_parse_pids(Str text, PidVec *pids)
{
    while (text.len) {
        pid_t pid = (pid_t)kernel_next_number(&text);
        if (pid > 0)
            VEC_PUSH(pids, pid);
    }
}

void proc_list(pid_t pid, const char *name, PidVec *numbers)
{
    DIR *folder = opendir(pid ? proc_path(pid, name).text : "/proc");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        Str entry_name = str_from(entry->d_name);
        if (ascii_is_digit(entry->d_name[0]))
            VEC_PUSH(numbers, (pid_t)kernel_next_number(&entry_name));
    }
    closedir(folder);
}

void proc_list_children(pid_t pid, PidVec *children)
{
    AUTO_BUF Buf text = {0};
    AUTO_VEC PidVec threads = {0};
    proc_list(pid, "task", &threads);
    VEC_EACH(thread, &threads) {
        char name[32];
        snprintf(name, sizeof name, "task/%d/children", *thread);
        if (proc_read(pid, name, &text))
            proc_parse_pids(buf_str(&text), children);
    }
}

/* 0.09 0.21 0.15 2/113 8127 */
pid_t proc_parse_last_pid(Str text)
{
    for (int skipped = 0; skipped < 4; skipped++)
        kernel_next_number(&text);
    return (pid_t)kernel_next_number(&text);
}

pid_t proc_highest_pid(void)
{
    enum { KERNEL_HIGHEST_PID = 4 << 20 };
    AUTO_BUF Buf text = {0};
    int64_t highest = KERNEL_HIGHEST_PID;
    if (kernel_file_read(AT_FDCWD, "/proc/sys/kernel/pid_max", &text))
        str_to_int(buf_str(&text), &highest);
    return (pid_t)highest;
}

bool proc_hides_processes(void)
{
    AUTO_BUF Buf mounts = {0};
    kernel_file_read(AT_FDCWD, "/proc/self/mounts", &mounts);
    bool hides = false;
    for (Str rest = buf_str(&mounts), line; str_next_line(&rest, &line);) {
        if (str_find(line, STR(" /proc proc ")) >= 0) /* the last is the one on top */
            hides = str_find(line, STR("hidepid=")) >= 0;
    }
    return hides;
}

static int64_t own_anon_bytes(int statm_fd, Buf *text)
{
    ProcMemory memory = {0};
    if (kernel_file_reread(statm_fd, text))
        proc_parse_statm(buf_str(text), &memory);
    return memory.anon;
}

/* Each CPU keeps up to a batch of pages to itself: see lib/percpu_counter.c. */
int64_t proc_counter_error_bytes(void)
{
    enum { TRIAL_PAGES = 4, LEAST_BATCH_PAGES = 32 };
    size_t page = (size_t)page_bytes();
    AUTO_BUF Buf text = {0};
    AUTO_CLOSE int statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    volatile char *pages =
        mmap(NULL, TRIAL_PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        out_of_memory();

    int seen_count = 0;
    int64_t before_bytes = own_anon_bytes(statm_fd, &text);
    for (size_t i = 0; i < TRIAL_PAGES; i++) {
        pages[i * page] = 1;
        int64_t after_bytes = own_anon_bytes(statm_fd, &text);
        seen_count += after_bytes > before_bytes;
        before_bytes = after_bytes;
    }
    munmap((void *)(uintptr_t)pages, TRIAL_PAGES * page); /* NOLINT(performance-no-int-to-ptr) */
    if (seen_count == TRIAL_PAGES)
        return 0;
    int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return MAX(LEAST_BATCH_PAGES, 2 * cpus) * cpus * page_bytes();
}
