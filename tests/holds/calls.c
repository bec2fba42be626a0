#include "calls.h"

#include <string.h>
#include <sys/wait.h>

int close_in_child = -1;

pid_t in_child(void (*work)(int fd), int fd)
{
    pid_t child = fork();
    if (child == 0) {
        close(close_in_child);
        work(fd);
        _exit(0);
    }
    return child;
}

void expect_clean_exit(pid_t child)
{
    int status;
    EXPECT(waitpid(child, &status, WUNTRACED | WCONTINUED), child);
    EXPECT(status, 0);
}

int main(int count, char **words)
{
    const Case *lists[] = {transfer_cases, wait_cases};
    for (size_t i = 0; i < sizeof lists / sizeof(const Case *); i++) {
        for (const Case *each = lists[i]; each->name; each++) {
            for (int word = 1; word < count; word++) {
                if (strcmp(words[word], each->name) == 0)
                    each->run();
            }
            if (count == 1)
                puts(each->name);
        }
    }
    return 0;
}
