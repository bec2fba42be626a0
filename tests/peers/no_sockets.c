/* For LD_PRELOAD: as on AFS, no socket can be made in a folder. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int bind(int fd, const struct sockaddr *address, socklen_t length)
{
    if (address->sa_family != AF_UNIX || !((const struct sockaddr_un *)address)->sun_path[0])
        return (int)syscall(SYS_bind, fd, address, length);
    errno = EPERM;
    return -1;
}
