/* A claim is a shared lock on one byte of the folder, held by the open file description. */
#include "sys/claim.h"

#include <fcntl.h>

static struct flock byte_lock(short type, int64_t number)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
}

int claims_open(const char *folder)
{
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool claim_make(int fd, int64_t number)
{
    struct flock lock = byte_lock(F_RDLCK, number);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

void claim_drop(int fd, int64_t number)
{
    struct flock lock = byte_lock(F_UNLCK, number);
    fcntl(fd, F_OFD_SETLK, &lock);
}

bool claim_is_made_elsewhere(int fd, int64_t number)
{
    struct flock lock = byte_lock(F_WRLCK, number);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
