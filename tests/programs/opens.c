/* Opens two paths from one reused buffer on the heap, writes a secret, and stores to a variable. */
#include "spin.h"
#include <fcntl.h>

volatile long watched;

FRAME static void open_many(char *buffer, const char *path, int count)
{
    strcpy(buffer, path);
    for (int i = 0; i < count; i++) {
        close(open(buffer, O_RDONLY));
        usleep(200);
    }
}

FRAME static void store_many(void)
{
    for (int i = 0; i < 50; i++)
        watched = i;
}

FRAME int main(void)
{
    char *buffer = malloc(64);
    open_many(buffer, "/no/such/one", 30);
    open_many(buffer, "/no/such/\033two", 10);
    store_many();
    snprintf(buffer, 64, "written-%s", "secret");
    return write(open("/dev/null", O_WRONLY), buffer, 14) < 0;
}
