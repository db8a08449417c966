#include "view/source_lines.h"

#include "base/intern.h"
#include "base/text.h"
#include "kernel/root.h"

static StringList *read_lines(const char *path)
{
    StringList *lines = NEW(StringList);
    int descriptor = root_open_file(OWN_ROOT, path, 0);
    AUTO_FCLOSE FILE *file = descriptor < 0 ? NULL : allocated(fdopen(descriptor, "r"));
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; file && getline(&line, &room, file) >= 0;) {
        line[strcspn(line, "\r\n")] = '\0';
        vector_push(lines, text_printable(line + strspn(line, " \t")));
    }
    return lines;
}

const char *source_lines_get(SourceLines *lines, const char *path, uint32_t number)
{
    uint64_t key = XXH3_64bits(path, strlen(path));
    if (!map_get(&lines->files, key))
        map_put_pointer(&lines->files, key, read_lines(path));
    const StringList *file = map_get_pointer(&lines->files, key);
    return number && number <= file->count ? file->items[number - 1] : NULL;
}

void source_lines_deinit(SourceLines *lines)
{
    map_each(entry, &lines->files) {
        string_list_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&lines->files);
}
