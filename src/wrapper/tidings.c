#include "wrapper/tidings.h"

#include "sys/fd.h"
#include "wrapper/attributes.h"
#include "wrapper/beacon.h"
#include "wrapper/chirp.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 1000 };

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

bool tidings_send(const char *watcher, TidingKind kind, const char *text)
{
    if (!watcher)
        return false;
    AUTO_BUF Buf message = {0};
    buf_printf(&message, "%c%s", kind, text);
    struct sockaddr_un address;
    socklen_t length = abstract_address(&address, str_from(watcher));
    AUTO_CLOSE int fd = new_socket();
    return fd >= 0 && (sendto(fd, message.ptr, message.len, MSG_NOSIGNAL,
                              (struct sockaddr *)&address, length) >= 0 ||
                       errno == EAGAIN);
}

void tidings_listen(Tidings *tidings)
{
    snprintf(tidings->name, sizeof tidings->name, "plimsoll-watcher-%d", getppid());
    struct sockaddr_un address;
    socklen_t length = abstract_address(&address, str_from(tidings->name));
    tidings->fd = new_socket();
    if (tidings->fd >= 0 && bind(tidings->fd, (struct sockaddr *)&address, length) != 0)
        fd_close(&tidings->fd);
}

void tidings_receive(Tidings *tidings)
{
    char message[sizeof tidings->fault];
    for (int i = 0; i < MOST_AT_ONCE && tidings->fd >= 0; i++) {
        ssize_t length = recv(tidings->fd, message, sizeof message - 1, 0);
        if (length < 0)
            return;
        message[length] = '\0';
        tidings->stops += message[0] == TIDING_STOP;
        tidings->warnings += message[0] == TIDING_WARNING;
        if (message[0] == TIDING_FAULT)
            memcpy(tidings->fault, message + 1, (size_t)length);
    }
}

void tidings_publish(const Tidings *tidings, Buf *out)
{
    buf_printf(out, ATTR_VERSION " = \"%s\"\n", PLIMSOLL_VERSION);
    buf_printf(out, ATTR_WATCHER " = \"%s\"\n", tidings->fd < 0 ? "" : tidings->name);
    buf_printf(out, ATTR_STOP_COUNT " = %" PRId64 "\n", tidings->stops);
    buf_printf(out, ATTR_WARNING_COUNT " = %" PRId64 "\n", tidings->warnings);
    buf_add_cstr(out, ATTR_POLICY_ERROR " = ");
    chirp_quote(out, tidings->fault);
    buf_add_char(out, '\n');
}
