#include "cli/progress.h"

#include "base/text.h"

#include <sys/ioctl.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define DOWN "\033D"
#define UP "\033M"
#define SCROLL_ROWS_TO "\033[1;%ur"
#define SCROLL_ALL_ROWS "\033[r"
#define CLEAR_ROW "\033[%u;1H\033[K"
#define DIM(text) "\033[2m" text "\033[0m"

void progress_show(Progress *progress, const char *format, ...)
{
    struct winsize size;
    const char *terminal = getenv("TERM");
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
        (terminal && string_equals(terminal, "dumb")))
        return;
    AUTO_FREE char *raw = FORMATTED(format);
    AUTO_FREE char *text = text_printable(raw);
    if (size.ws_row < 3) { /* A serial line does not know its size. */
        fprintf(stderr, "\r%s\033[K\r", text);
        progress->rows = 1;
        return;
    }
    if (progress->rows != size.ws_row)
        fprintf(stderr, DOWN UP SAVE_CURSOR SCROLL_ROWS_TO RESTORE_CURSOR, size.ws_row - 1U);
    progress->rows = size.ws_row;
    fprintf(stderr, SAVE_CURSOR CLEAR_ROW DIM("%.*s") RESTORE_CURSOR, progress->rows,
            (int)text_fit(text, size.ws_col - 1U), text);
}

void progress_hide(Progress *progress)
{
    if (progress->rows == 1)
        fputs("\033[K", stderr);
    else if (progress->rows)
        fprintf(stderr, SAVE_CURSOR SCROLL_ALL_ROWS CLEAR_ROW RESTORE_CURSOR, progress->rows);
    progress->rows = 0;
}
