/* Loads each library in turn, works in it, and unloads it. Usage: load [LIBRARY SECONDS]... */
#include "spin.h"
#include <dlfcn.h>

FRAME int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*run)(double) = (void (*)(double))dlsym(library, "run");
        printf("%p\n", (void *)run);
        run(atof(argv[i + 1]));
        dlclose(library);
    }
    return 0;
}
