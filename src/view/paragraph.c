#include "view/paragraph.h"

#include "base/text.h"

#include <sys/ioctl.h>

enum { NARROWEST = 30, WIDEST = 120 };

void paragraph_print(FILE *out, const char *lead, const char *raw)
{
    struct winsize window = {};
    ioctl(fileno(out), TIOCGWINSZ, &window);
    int indent = (int)text_width(lead);
    size_t room =
        window.ws_col ? (size_t)MAX(MIN(window.ws_col, WIDEST) - indent, NARROWEST) : SIZE_MAX;
    AUTO_FREE char *text = text_printable(raw);
    fputs(lead, out);
    const char *rest = text;
    for (size_t length; rest[length = text_wrap(rest, room)];
         rest += length + strspn(rest + length, " "))
        fprintf(out, "%.*s\n%*s", (int)length, rest, indent, "");
    fprintf(out, "%s\n", rest);
}
