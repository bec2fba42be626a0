/*
 * For plimsoll-static alone. To look up a user, a static glibc loads the host's NSS modules, and
 * crashes if they are of another version. The linker sends those calls here instead (--wrap).
 */
#include "sys/spawn.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>

enum { ENTRY_BYTES = 4096 };

struct passwd *user_by_id(uid_t uid) __asm__("__wrap_getpwuid");
struct passwd *user_by_name(const char *name) __asm__("__wrap_getpwnam");
int refuse_user_lookup(void) __asm__("__wrap_getpwnam_r");
void *refuse_library(void) __asm__("__wrap_dlopen");

/* Finds `name`, or if that is NULL, `uid`. It closes `file`, which may be NULL. */
static struct passwd *search(FILE *file, const char *name, uid_t uid)
{
    if (!file)
        return NULL;
    struct passwd *entry;
    do
        entry = fgetpwent(file);
    while (entry && (name ? strcmp(entry->pw_name, name) != 0 : entry->pw_uid != uid));
    fclose(file);
    return entry;
}

/* A cluster's users are mostly in LDAP or the like, which the host's own getent can reach. */
static struct passwd *find_user(const char *name, uid_t uid)
{
    struct passwd *entry = search(fopen("/etc/passwd", "re"), name, uid);
    if (entry)
        return entry;

    char number[16];
    snprintf(number, sizeof number, "%u", uid);
    const char *argv[] = {"/usr/bin/getent", "--", "passwd", name ? name : number, NULL};
    AUTO_BUF Buf line = {0};
    Error ignored;
    if (!spawn_capture(argv, ENTRY_BYTES, &line, &ignored))
        return NULL;
    return search(fmemopen(line.ptr, line.len, "r"), name, uid);
}

struct passwd *user_by_id(uid_t uid)
{
    return find_user(NULL, uid);
}

struct passwd *user_by_name(const char *name)
{
    return find_user(name, 0);
}

/* Only glob refers to it, for GLOB_TILDE, which we never ask for. */
int refuse_user_lookup(void)
{
    return ENOSYS;
}

/* Only SQLite refers to it, for extensions, which we never load. */
void *refuse_library(void)
{
    return NULL;
}
