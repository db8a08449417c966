#include "cli/messages.h"

#include "base/buffer.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>

void say(const char *format, ...)
{
    AUTO_FREE char *raw = FORMATTED(format);
    AUTO_FREE char *line = text_printable(raw);
    fprintf(stderr, "sear: %s\n", line);
}

void say_all(const char *prefix, StringList *lines)
{
    vector_each(line, lines)
        say("%s%s", prefix, *line);
    string_list_deinit(lines);
}

int say_error(Error *error, int status)
{
    if (!error)
        return 0;
    say("%s", error->message);
    for (char *rest = error->advice, *raw; (raw = strsep(&rest, "\n"));) {
        AUTO_FREE char *line = text_printable(raw);
        fprintf(stderr, "      %s\n", line);
    }
    error_destroy(error);
    return status;
}

int say_printing_error(Error *error, int status)
{
    if (!error || error->number != EPIPE)
        return say_error(error, status);
    error_destroy(error);
    return 128 + SIGPIPE;
}

void survive_closed_pipes()
{
    sigset_t closed_pipe;
    sigemptyset(&closed_pipe);
    sigaddset(&closed_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &closed_pipe, nullptr);
}

char *shell_quoted(const char *word)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=.,/:@%";
    if (*word && !word[strspn(word, plain)])
        return string_copy(word);
    Buffer quoted = {};
    vector_push(&quoted, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append_string(&quoted, "'\\'");
        vector_push(&quoted, (uint8_t)*word);
        if (*word == '\'')
            vector_push(&quoted, '\'');
    }
    vector_push(&quoted, '\'');
    return buffer_string(&quoted);
}

char *shell_command(char *const *words, size_t most)
{
    Buffer text = {};
    for (size_t i = 0; i < most && words[i]; i++) {
        AUTO_FREE char *quoted = shell_quoted(words[i]);
        BUFFER_PUT(&text, i ? " " : "", quoted);
    }
    return buffer_string(&text);
}
