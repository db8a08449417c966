#include "script/python_names.h"

#include "base/buffer.h"

#include <ctype.h>

enum { LONGEST_NAME = 1024 };

typedef struct Scope {
    size_t indent, prefix_length; /* of the names in it */
} Scope;

typedef struct Scanner {
    Cursor text;
    uint32_t line;
    VECTOR(Scope) scopes;
    Buffer name;
} Scanner;

static bool take_if(Cursor *text, Bytes wanted)
{
    return bytes_start_with((Bytes){text->at, text->left}, wanted) &&
           cursor_take(text, wanted.size).size;
}

static uint8_t next_character(Scanner *scanner)
{
    uint8_t character = cursor_u8(&scanner->text);
    scanner->line += character == '\n';
    return character;
}

static void skip_string(Scanner *scanner, uint8_t quote)
{
    const uint8_t quotes[] = {quote, quote, quote};
    Bytes end = {quotes, take_if(&scanner->text, (Bytes){quotes, 2}) ? 3 : 1};
    while (scanner->text.left && !take_if(&scanner->text, end))
        if (next_character(scanner) == '\\')
            next_character(scanner);
}

/* To the start of the next statement, past any lines that brackets and strings join to this one. */
static void skip_statement(Scanner *scanner)
{
    for (long brackets = 0; scanner->text.left;) {
        uint8_t character = next_character(scanner);
        if (character == '\n' && brackets <= 0)
            return;
        if (character == '"' || character == '\'')
            skip_string(scanner, character);
        if (character == '\\' && next_character(scanner) == '\r')
            next_character(scanner);
        while (character == '#' && scanner->text.left && *scanner->text.at != '\n')
            next_character(scanner);
        brackets += (character == '(' || character == '[' || character == '{') -
                    (character == ')' || character == ']' || character == '}');
    }
}

static size_t skip_blanks(Cursor *text)
{
    size_t count = 0;
    while (take_if(text, BYTES(" ")) || take_if(text, BYTES("\t")))
        count++;
    return count;
}

/* If the statement is a definition, opens its scope and gives its whole name. */
static const char *define(Scanner *scanner, size_t indent, Arena *memory)
{
    Cursor *text = &scanner->text;
    while (scanner->scopes.count && vector_last(&scanner->scopes).indent >= indent)
        scanner->scopes.count--;
    bool is_function = take_if(text, BYTES("def ")) || take_if(text, BYTES("async def "));
    if (!is_function && !take_if(text, BYTES("class ")))
        return nullptr;
    Buffer *name = &scanner->name;
    name->count = scanner->scopes.count ? vector_last(&scanner->scopes).prefix_length : 0;
    for (skip_blanks(text);
         text->left && (isalnum(*text->at) || *text->at == '_' || *text->at > 127);)
        vector_push(name, cursor_u8(text));
    const char *whole = name->count < LONGEST_NAME
                            ? arena_string(memory, buffer_string(name), name->count)
                            : nullptr;
    buffer_append_string(name, is_function ? ".<locals>." : ".");
    vector_push(&scanner->scopes, (Scope){indent, name->count});
    return whole;
}

void python_qualify(Bytes source, Arena *memory, Map *names)
{
    Scanner scanner = {cursor_over(source), .line = 1};
    for (uint32_t decorated_from = 0; scanner.text.left; skip_statement(&scanner)) {
        size_t indent = skip_blanks(&scanner.text);
        if (!scanner.text.left || strchr("#\r\n\f", *scanner.text.at))
            continue;
        uint32_t first_line = decorated_from ? decorated_from : scanner.line;
        decorated_from = *scanner.text.at == '@' ? first_line : 0;
        const char *name = define(&scanner, indent, memory);
        if (name)
            map_put_pointer(names, first_line, name);
    }
    vector_free(&scanner.scopes);
    vector_free(&scanner.name);
}
