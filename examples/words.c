/* Counts the distinct words in a file, slowly. The tutorial finds out why. Usage: words FILE */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_COUNT = 1 << 16 };

typedef struct Word {
    struct Word *next;
    char text[64];
} Word;

static Word *buckets[BUCKET_COUNT];

static unsigned hash(const char *text)
{
    unsigned sum = 0;
    for (; *text; text++)
        sum += (unsigned char)*text;
    return sum % BUCKET_COUNT;
}

static int is_same(const char *left, const char *right)
{
    while (*left && *left == *right)
        left++, right++;
    return *left == *right;
}

__attribute__((noinline)) static int add_word(const Word *word)
{
    Word **link = &buckets[hash(word->text)];
    for (; *link; link = &(*link)->next)
        if (is_same((*link)->text, word->text))
            return 0;
    *link = malloc(sizeof *word);
    **link = *word;
    return 1;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return fputs("Usage: words FILE\n", stderr), 2;
    int count = 0;
    for (Word word = {0}; fscanf(file, "%63s", word.text) == 1;)
        count += add_word(&word);
    printf("%d distinct words\n", count);
}
