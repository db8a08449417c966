#include "base/spelling.h"

#include "base/buffer.h"

#include <ctype.h>

enum { LONGEST_WORD = 128, MOST_SUGGESTED = 3 };

static bool is_alike(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* Insertions, deletions, changes, and swaps of neighbours. */
static size_t edit_distance(const char *word, const char *other)
{
    size_t rows[3][LONGEST_WORD + 1], length = strlen(word), i = 0;
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    while (other[i++]) {
        size_t *row = rows[i % 3];
        const size_t *last = rows[(i + 2) % 3], *second_last = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= length; j++) {
            row[j] = MIN(MIN(row[j - 1], last[j]) + 1,
                         last[j - 1] + !is_alike(other[i - 1], word[j - 1]));
            if (i > 1 && j > 1 && is_alike(other[i - 1], word[j - 2]) &&
                is_alike(other[i - 2], word[j - 1]))
                row[j] = MIN(row[j], second_last[j - 2] + 1);
        }
    }
    return rows[(i + 2) % 3][length];
}

void spelling_consider(Spelling *spelling, const char *candidate)
{
    size_t length = strlen(spelling->word), furthest = 1 + length / 4;
    if (!length || length > LONGEST_WORD || !*candidate)
        return;
    size_t gap = MAX(length, strlen(candidate)) - MIN(length, strlen(candidate));
    size_t distance = gap > furthest ? gap : edit_distance(spelling->word, candidate);
    if (length > 3 && strcasestr(candidate, spelling->word))
        distance = MIN(distance, furthest);
    if (distance > furthest || (spelling->nearest.count && distance > spelling->distance))
        return;
    if (distance < spelling->distance)
        string_list_deinit(&spelling->nearest);
    spelling->distance = distance;
    if (spelling->nearest.count < MOST_SUGGESTED)
        vector_push(&spelling->nearest, string_copy(candidate));
}

char *spelling_finish(Spelling *spelling)
{
    Buffer text = {};
    size_t count = spelling->nearest.count;
    for (size_t i = 0; i < count; i++)
        BUFFER_PUT(&text,
                   !i              ? "Did you mean "
                   : i + 1 < count ? ", "
                                   : " or ",
                   spelling->nearest.items[i], i + 1 < count ? "" : "?");
    string_list_deinit(&spelling->nearest);
    return count ? buffer_string(&text) : nullptr;
}
