#include "base/library.h"

#include <dlfcn.h>

Error *library_load(const char *soname, const char *package, const char *const *names,
                    void *pointers)
{
    void *library = dlopen(soname, RTLD_LAZY);
    for (void **pointer = pointers; library && *names; names++)
        if (!(*pointer++ = dlsym(library, *names)))
            library = nullptr;
    return library ? nullptr
                   : error_advise(error_new("%s", dlerror()), "On Debian, install %s.", package);
}
