#include "view/source_lines.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "kernel/root.h"

#include <sys/stat.h>

enum { LARGEST_SOURCE = 256 << 20 };

static char *shown_line(char *raw)
{
    AUTO_VECTOR Buffer line = {};
    raw[strcspn(raw, "\r\n")] = '\0';
    for (const char *piece; (piece = strsep(&raw, "\t"));)
        BUFFER_PUT(&line, piece, raw ? "    " : "");
    return text_printable(buffer_string(&line));
}

static StringList *read_lines(SourceLines *all, const char *path)
{
    StringList *lines = NEW(StringList);
    int descriptor = root_open_file(OWN_ROOT, path, 0);
    AUTO_FCLOSE FILE *file = descriptor < 0 ? nullptr : allocated(fdopen(descriptor, "r"));
    struct stat status;
    if (!file || fstat(descriptor, &status) != 0 || status.st_size > LARGEST_SOURCE)
        return lines;
    if (all->built_unix_ns && timespec_ns(status.st_mtim) > all->built_unix_ns) {
        vector_push(&all->changed, text_printable(path));
        return lines;
    }
    AUTO_FREE char *line = nullptr;
    for (size_t room = 0; getline(&line, &room, file) >= 0;)
        vector_push(
            lines,
            shown_line(line + (!lines->count && string_starts_with(line, "\xef\xbb\xbf") ? 3 : 0)));
    return lines;
}

const char *source_lines_get(SourceLines *lines, const char *path, uint32_t number)
{
    uint64_t key = XXH3_64bits(path, strlen(path));
    if (!map_get(&lines->files, key))
        map_put_pointer(&lines->files, key, read_lines(lines, path));
    const StringList *file = map_get_pointer(&lines->files, key);
    return number && number <= file->count ? file->items[number - 1] : nullptr;
}

void source_lines_deinit(SourceLines *lines)
{
    map_each(entry, &lines->files) {
        string_list_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&lines->files);
    string_list_deinit(&lines->changed);
}
