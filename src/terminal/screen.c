#include "terminal/screen.h"

#include "base/library.h"
#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

#define FUNCTIONS(each)                                                                            \
    each(newterm) each(delscreen) each(endwin) each(newwin) each(cbreak) each(noecho) each(keypad) \
        each(nodelay) each(curs_set) each(set_escdelay) each(mousemask) each(mouseinterval)        \
            each(getmouse) each(wget_wch) each(start_color) each(use_default_colors)               \
                each(init_pair) each(tigetnum) each(resizeterm) each(wresize) each(werase)         \
                    each(wmove) each(waddnstr) each(wattr_set) each(wrefresh) each(getmaxx)        \
                        each(getmaxy) each(clearok)

enum { ESCAPE_MS = 25, CUBE_START = 16, CUBE_SIDE = 6, PALETTE_SIZE = 256 };

static struct {
    FUNCTIONS(LIBRARY_POINTER)
} curses;

static struct {
    SCREEN *screen;
    WINDOW *window;
    FILE *input;
    int signals, colour_count;
    sigset_t former_mask;
} terminal;

static const struct {
    short colour, background;
    attr_t attributes, without_colour;
} styles[STYLE_COUNT] = {
    [STYLE_PLAIN] = {-1, -1, A_NORMAL, A_NORMAL},
    [STYLE_FAINT] = {-1, -1, A_DIM, A_DIM},
    [STYLE_STRONG] = {-1, -1, A_BOLD, A_BOLD},
    [STYLE_WARM] = {COLOR_YELLOW, -1, A_NORMAL, A_NORMAL},
    [STYLE_HOT] = {COLOR_RED, -1, A_BOLD, A_BOLD},
    [STYLE_KERNEL] = {COLOR_CYAN, -1, A_NORMAL, A_NORMAL},
    [STYLE_BAR] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_UNDERLINE},
    [STYLE_CHOSEN] = {-1, -1, A_REVERSE, A_REVERSE},
};

bool screen_is_available()
{
    const char *name = getenv("TERM");
    return isatty(STDOUT_FILENO) && name && *name && !string_equals(name, "dumb");
}

static void restore_and_die(int number)
{
    curses.endwin(); /* NOLINT(bugprone-signal-handler, cert-sig30-c): there is nothing left to
                        lose. */
    raise(number);
}

static void watch_signals()
{
    static const int awaited[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    array_each(number, awaited)
        sigaddset(&set, *number);
    sigprocmask(SIG_BLOCK, &set, &terminal.former_mask);
    terminal.signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    static const int fatal[] = {SIGABRT, SIGSEGV, SIGBUS};
    array_each(number, fatal)
        sigaction(*number,
                  &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND},
                  nullptr);
}

static void choose_colours()
{
    const char *refusal = getenv("NO_COLOR");
    if ((refusal && *refusal) || curses.start_color() == ERR || curses.use_default_colors() == ERR)
        return;
    terminal.colour_count = curses.tigetnum("colors");
    for (int style = 1; style < STYLE_COUNT; style++)
        curses.init_pair((short)style, styles[style].colour, styles[style].background);
    for (short colour = CUBE_START; colour < PALETTE_SIZE && terminal.colour_count >= PALETTE_SIZE;
         colour++)
        curses.init_pair(colour, CUBE_START, colour);
}

Error *screen_open()
{
    TRY(LIBRARY_LOAD("libncursesw.so.6", "libncursesw6", FUNCTIONS, &curses));
    /* Standard input may be the pipe that the profile came through. */
    terminal.input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal.input)
        return error_advise(error_system(errno, "cannot read the keyboard"),
                            "--stdio prints text.");
    terminal.screen = curses.newterm(nullptr, stdout, terminal.input);
    if (!terminal.screen)
        return error_advise(error_new("the terminal '%s' is not known here", getenv("TERM")),
                            "Try TERM=xterm-256color, or --stdio for text.");
    watch_signals();
    terminal.window = curses.newwin(0, 0, 0, 0);
    curses.cbreak();
    curses.noecho();
    curses.keypad(terminal.window, true);
    curses.nodelay(terminal.window, true);
    curses.curs_set(0);
    curses.set_escdelay(ESCAPE_MS);
    curses.mouseinterval(0);
    curses.mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, nullptr);
    choose_colours();
    return nullptr;
}

void screen_close()
{
    if (!terminal.screen)
        return;
    curses.endwin();
    curses.delscreen(terminal.screen);
    terminal.screen = nullptr;
    if (terminal.input != stdin)
        fclose(terminal.input);
    close(terminal.signals);
    sigprocmask(SIG_SETMASK, &terminal.former_mask, nullptr);
}

Area screen_begin()
{
    curses.werase(terminal.window);
    return (Area){0, curses.getmaxy(terminal.window), curses.getmaxx(terminal.window)};
}

void screen_show()
{
    curses.wrefresh(terminal.window);
}

static int put(int row, int column, int width, const char *raw)
{
    int room = curses.getmaxx(terminal.window) - column;
    AUTO_FREE char *text = text_printable(raw);
    int needed = (int)MIN(text_width(text), INT_MAX);
    width = MIN(width ? width : needed, room);
    if (width <= 0 || curses.wmove(terminal.window, row, column) == ERR)
        return column;
    bool is_cut = needed > width;
    text[text_fit(text, (size_t)(width - is_cut))] = '\0';
    AUTO_FREE char *padded = string_format("%s%s%*s", text, is_cut ? "…" : "",
                                           width - is_cut - (int)text_width(text), "");
    curses.waddnstr(terminal.window, padded, -1);
    return column + width;
}

int screen_put(int row, int column, int width, Style style, const char *text)
{
    bool has_colour = terminal.colour_count > 0;
    curses.wattr_set(terminal.window,
                     has_colour ? styles[style].attributes : styles[style].without_colour,
                     (short)(has_colour ? style : 0), nullptr);
    return put(row, column, width, text);
}

bool screen_put_on(int row, int column, int width, uint32_t colour, const char *text)
{
    if (terminal.colour_count < PALETTE_SIZE)
        return false;
    int index = 0; /* The cube's levels are 0, 95, 135, 175, 215 and 255. */
    for (int shift = 16; shift >= 0; shift -= 8)
        index = index * CUBE_SIDE + MAX(((int)(colour >> shift & 0xff) - 35) / 40, 0);
    curses.wattr_set(terminal.window, A_NORMAL, (short)(CUBE_START + index), nullptr);
    put(row, column, width, text);
    return true;
}

static Press press_of_mouse()
{
    MEVENT event;
    if (curses.getmouse(&event) == ERR)
        return (Press){};
    return (Press){event.bstate & BUTTON1_PRESSED   ? PRESS_CLICK
                   : event.bstate & BUTTON4_PRESSED ? PRESS_UP
                   : event.bstate & BUTTON5_PRESSED ? PRESS_DOWN
                                                    : PRESS_NOTHING,
                   event.y, event.x, 0};
}

static bool take_key(Press *press)
{
    static const int specials[][2] = {{KEY_UP, PRESS_UP},
                                      {KEY_DOWN, PRESS_DOWN},
                                      {KEY_LEFT, PRESS_LEFT},
                                      {KEY_RIGHT, PRESS_RIGHT},
                                      {KEY_PPAGE, PRESS_PAGE_UP},
                                      {KEY_NPAGE, PRESS_PAGE_DOWN},
                                      {KEY_HOME, PRESS_HOME},
                                      {KEY_END, PRESS_END},
                                      {KEY_BACKSPACE, PRESS_BACKSPACE},
                                      {KEY_BTAB, PRESS_BACK_TAB},
                                      {KEY_ENTER, PRESS_ENTER},
                                      {KEY_F(1), '?'},
                                      {KEY_F(10), 'q'}};
    wint_t key;
    int kind = curses.wget_wch(terminal.window, &key);
    *press = (Press){};
    if (kind == OK)
        press->key = key == 0x7f || key == '\b' ? PRESS_BACKSPACE
                     : key == '\r'              ? PRESS_ENTER
                                                : (int)key;
    if (kind == KEY_CODE_YES && key == KEY_MOUSE)
        *press = press_of_mouse();
    array_each(special, specials)
        if (kind == KEY_CODE_YES && (int)key == (*special)[0])
            press->key = (*special)[1];
    return kind != ERR;
}

static Press handle_signal(int number)
{
    if (number != SIGTSTP && number != SIGWINCH)
        return (Press){PRESS_INTERRUPT, .signal = number};
    if (number == SIGTSTP) {
        curses.endwin();
        raise(SIGSTOP);
    }
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col) {
        curses.resizeterm(size.ws_row, size.ws_col);
        curses.wresize(terminal.window, size.ws_row, size.ws_col);
    }
    curses.clearok(terminal.window, true);
    return (Press){.key = PRESS_REDRAW};
}

Press screen_read(int most_ms)
{
    Press press;
    if (take_key(&press))
        return press;
    struct pollfd watched[] = {{fileno(terminal.input), POLLIN, 0}, {terminal.signals, POLLIN, 0}};
    poll(watched, LENGTH(watched), most_ms);
    struct signalfd_siginfo signal;
    if (read(terminal.signals, &signal, sizeof signal) == sizeof signal)
        return handle_signal((int)signal.ssi_signo);
    if (watched[0].revents & (POLLHUP | POLLERR))
        return (Press){PRESS_INTERRUPT, .signal = SIGHUP};
    take_key(&press);
    return press;
}
