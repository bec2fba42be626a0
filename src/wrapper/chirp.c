#include "wrapper/chirp.h"

#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PATIENCE_S = 20, CONFIG_BYTES = 4096, REPLY_BYTES = 32, LONGEST_STRING = 700 };

const char *scratch_folder(void)
{
    const char *folder = getenv("_CONDOR_SCRATCH_DIR");
    return folder && access(folder, F_OK) == 0 ? folder : ".";
}

/* A request is one line of words, and its reply a line with a number; -1 if there is none. */
static int64_t ask(int fd, const char *verb, const char *first, const char *second)
{
    AUTO_BUF Buf line = {0};
    buf_printf(&line, "%s %s%s", verb, first, second ? " " : "");
    for (const char *c = second; c && *c; c++) {
        if (ascii_is_space(*c) || *c == '\\')
            buf_add_char(&line, '\\');
        buf_add_char(&line, *c);
    }
    buf_add_char(&line, '\n');
    if (fd < 0 ||
        TEMP_FAILURE_RETRY(send(fd, line.ptr, line.len, MSG_NOSIGNAL)) != (ssize_t)line.len)
        return -1;

    char reply[REPLY_BYTES];
    int64_t number;
    for (size_t len = 0; len < sizeof reply && TEMP_FAILURE_RETRY(read(fd, reply + len, 1)) == 1;
         len++) {
        if (reply[len] == '\n')
            return str_to_int((Str){reply, len}, &number) ? number : -1;
    }
    shutdown(fd, SHUT_RDWR); /* a late reply would be taken for the next one's */
    return -1;
}

static int connect_to(const char *host, uint16_t port)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    bool is_four = inet_pton(AF_INET, host, &four.sin_addr) == 1;
    if (!is_four && inet_pton(AF_INET6, host, &six.sin6_addr) != 1)
        return -1;
    struct timeval patience = {.tv_sec = PATIENCE_S};
    AUTO_CLOSE int fd = socket(is_four ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        connect(fd, is_four ? (struct sockaddr *)&four : (struct sockaddr *)&six,
                is_four ? sizeof four : sizeof six) != 0)
        return -1;
    return fd_take(&fd);
}

/* "127.0.0.1 40213 hxkqcookie" */
int chirp_open(void)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = getenv("_CONDOR_CHIRP_CONFIG");
    if (!path || access(path, F_OK) != 0)
        path = path_join(&arena, scratch_folder(), ".chirp.config");
    Str rest, host, port_text, cookie;
    Error ignored;
    int64_t port;
    if (!file_read(&arena, path, CONFIG_BYTES, &rest, &ignored) ||
        !str_next_token(&rest, " \n", &host) || !str_next_token(&rest, " \n", &port_text) ||
        !str_next_token(&rest, " \n", &cookie) || !str_to_int(port_text, &port))
        return -1;
    AUTO_CLOSE int fd = connect_to(arena_cstr(&arena, host), (uint16_t)port);
    return ask(fd, "cookie", arena_cstr(&arena, cookie), NULL) == 0 ? fd_take(&fd) : -1;
}

bool chirp_set_later(int fd, const char *name, const char *value)
{
    return ask(fd, "set_job_attr_delayed", name, value) == 0;
}

bool chirp_set_now(int fd, const char *name, const char *value)
{
    return ask(fd, "set_job_attr", name, value) == 0;
}

int64_t chirp_get_number(int fd, const char *name)
{
    char text[REPLY_BYTES];
    int64_t length = ask(fd, "get_job_attr_delayed", name, NULL), number;
    if (length <= 0)
        return 0;
    if (length > (int64_t)sizeof text || recv(fd, text, (size_t)length, MSG_WAITALL) != length) {
        shutdown(fd, SHUT_RDWR);
        return 0;
    }
    return str_to_int((Str){text, (size_t)length}, &number) ? number : 0;
}

void chirp_quote(Buf *out, const char *text)
{
    buf_add_char(out, '"');
    for (const char *c = text; *c && c - text < LONGEST_STRING; c++) {
        bool is_plain = *c >= ' ' && *c <= '~' && *c != '\\';
        buf_add_char(out, (char)(*c == '"' ? '\'' : is_plain ? *c : '?'));
    }
    buf_add_char(out, '"');
}
