#include "base/error.h"

Error *error_new(const char *format, ...)
{
    Error *error = NEW(Error);
    error->message = FORMATTED(format);
    return error;
}

Error *error_system(int number, const char *format, ...)
{
    AUTO_FREE char *action = FORMATTED(format);
    Error *error = error_new("%s: %s", action, strerror(number));
    error->number = number;
    return error;
}

Error *error_advise(Error *error, const char *format, ...)
{
    if (error) {
        char *advice = FORMATTED(format);
        free(error->advice);
        error->advice = advice;
    }
    return error;
}

Error *error_prefix(Error *error, const char *format, ...)
{
    if (error) {
        AUTO_FREE char *context = FORMATTED(format);
        AUTO_FREE char *cause = error->message;
        error->message = string_format("%s: %s", context, cause);
    }
    return error;
}

void error_destroy(Error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->advice);
    free(error);
}
