/* Stands in for libFuzzer in ordinary builds: gives each file that is named to the target once. */
#include "fuzz.h"
#include "sys/fd.h"

#include <fcntl.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        AUTO_CLOSE int fd = open(argv[i], O_RDONLY | O_CLOEXEC);
        AUTO_BUF Buf input = {0};
        REQUIRE(fd >= 0 && fd_read_all(fd, 1 << 20, &input));
        /* With no slack after it, so that a sanitizer sees a read past its end. */
        AUTO_FREE uint8_t *exact = memcpy(xmalloc(input.len), buf_str(&input).ptr, input.len);
        LLVMFuzzerTestOneInput(exact, input.len);
    }
    return 0;
}
