#include "lang/lexer.h"

#include "base/clock.h"

#include <ctype.h>

enum { LARGEST_EXPANDED = 2 * LARGEST_SCRIPT, MOST_MACROS = 1000 };

static Macro *add_macro(Lexer *lexer, const char *name)
{
    Macro *macro = SOURCE_NEW(lexer->source, Macro),
          **bucket = &lexer->macros[name_key(name, 0) % MACRO_BUCKETS];
    *macro = (Macro){name, .previous = *bucket};
    return *bucket = macro;
}

void lexer_init(Lexer *lexer, Source *source)
{
    *lexer = (Lexer){source, .unread = {{0, (uint32_t)strlen(source->text)}}};
    add_macro(lexer, "BPFTRACE_HAVE_BTF");
}

static const char *here(const Lexer *lexer)
{
    return lexer->source->text + lexer->unread[lexer->depth].start;
}

static Span ahead(const Lexer *lexer, size_t length)
{
    uint32_t start = lexer->unread[lexer->depth].start;
    return (Span){start, start + (uint32_t)length};
}

static Span take(Lexer *lexer, size_t length)
{
    Span span = ahead(lexer, length);
    lexer->unread[lexer->depth].start = span.end;
    lexer->bytes_read += length;
    return span;
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static const char *take_word(Lexer *lexer)
{
    take(lexer, strspn(here(lexer), " \t"));
    return source_text(lexer->source, take(lexer, name_length(here(lexer))));
}

/* With the lines that a backslash joins to it. */
static Span take_line(Lexer *lexer)
{
    const char *text = here(lexer);
    size_t length = strcspn(text, "\n");
    while (length && text[length] && text[length - 1] == '\\')
        length += 1 + strcspn(text + length + 1, "\n");
    return take(lexer, length);
}

static Macro *find_macro(const Lexer *lexer, const char *name)
{
    Macro *macro = lexer->macros[name_key(name, 0) % MACRO_BUCKETS];
    while (macro && !string_equals(macro->name, name))
        macro = macro->previous;
    return macro && !macro->is_undefined ? macro : nullptr;
}

static bool read_condition(Lexer *lexer, const char *directive, Span span)
{
    if (!string_equals(directive, "if") && !string_equals(directive, "elif"))
        return (find_macro(lexer, take_word(lexer)) != nullptr) ==
               string_equals(directive, "ifdef");
    take(lexer, strspn(here(lexer), " \t"));
    bool is_negated = *here(lexer) == '!';
    take(lexer, is_negated);
    const char *word = take_word(lexer);
    bool holds = strtoull(word, nullptr, 0) != 0, is_known = isdigit((unsigned char)*word);
    if (string_equals(word, "defined")) {
        take(lexer, strspn(here(lexer), " \t("));
        holds = find_macro(lexer, take_word(lexer));
        is_known = true;
    }
    take(lexer, strspn(here(lexer), " \t)"));
    if (!is_known || !strchr("\n/", *here(lexer)))
        SOURCE_FAIL(lexer->source, span, "#%s takes only a number, or defined(NAME)", directive);
    return holds != is_negated;
}

/* Up to the #endif, or to a branch that holds if `wants_branch`. */
static void skip_branch(Lexer *lexer, Span opening, bool wants_branch)
{
    for (unsigned depth = 0;;) {
        take_line(lexer);
        take(lexer, strspn(here(lexer), " \t\n"));
        if (!*here(lexer))
            SOURCE_FAIL(lexer->source, opening, "this has no #endif");
        if (*here(lexer) != '#')
            continue;
        Span span = take(lexer, 1);
        const char *word = take_word(lexer);
        depth += string_starts_with(word, "if");
        if (string_equals(word, "endif") && !depth--) {
            lexer->open_conditions--;
            return;
        }
        if (!depth && wants_branch &&
            (string_equals(word, "else") ||
             (string_equals(word, "elif") && read_condition(lexer, word, span))))
            return;
    }
}

static void read_definition(Lexer *lexer, Span span)
{
    Macro *macro = add_macro(lexer, take_word(lexer));
    if (!*macro->name || *here(lexer) == '(')
        SOURCE_FAIL(lexer->source, span, "#define takes a name, with no parameters");
    if (lexer->macro_count++ == MOST_MACROS)
        SOURCE_FAIL(lexer->source, span, "the script has over %d macros", MOST_MACROS);
    macro->body = take_line(lexer);
}

static void read_directive(Lexer *lexer)
{
    Span span = take(lexer, 1);
    const char *word = take_word(lexer);
    span = span_join(span, ahead(lexer, 0));
    if (string_equals(word, "define")) {
        read_definition(lexer, span);
    } else if (string_equals(word, "undef")) {
        Macro *macro = find_macro(lexer, take_word(lexer));
        if (macro)
            macro->is_undefined = true;
    } else if (string_equals(word, "pragma")) {
        if (string_equals(take_word(lexer), "pack"))
            SOURCE_FAIL_ADVISING(lexer->source, span, "Use __attribute__((packed)).",
                                 "sear has no #pragma pack");
    } else if (string_equals(word, "if") || string_equals(word, "ifdef") ||
               string_equals(word, "ifndef")) {
        lexer->open_conditions++;
        if (!read_condition(lexer, word, span))
            skip_branch(lexer, span, true);
    } else if (string_equals(word, "else") || string_equals(word, "elif") ||
               string_equals(word, "endif")) {
        if (!lexer->open_conditions)
            SOURCE_FAIL(lexer->source, span, "this has no #if");
        if (string_equals(word, "endif"))
            lexer->open_conditions--;
        else
            skip_branch(lexer, span, false);
    } else if (!string_equals(word, "include") && *here(lexer) != '!') {
        SOURCE_FAIL_ADVISING(lexer->source, span, "A comment starts with //.", "unknown directive");
    }
    take_line(lexer);
}

char lexer_peek(Lexer *lexer)
{
    for (;;) {
        const char *text = here(lexer);
        if (lexer->depth && ahead(lexer, 0).start >= lexer->unread[lexer->depth].end) {
            lexer->depth--;
        } else if (isspace((unsigned char)*text) || string_starts_with(text, "\\\n")) {
            take(lexer, 1);
        } else if (string_starts_with(text, "//")) {
            take(lexer, strcspn(text, "\n"));
        } else if (string_starts_with(text, "/*")) {
            const char *end = strstr(text + 2, "*/");
            if (!end)
                SOURCE_FAIL(lexer->source, ahead(lexer, 2), "this comment has no end");
            take(lexer, (size_t)(end + 2 - text));
        } else if (*text == '#' && !lexer->depth) {
            read_directive(lexer);
        } else {
            return *text;
        }
    }
}

static unsigned digit_value(char digit)
{
    return isdigit((unsigned char)digit)    ? (unsigned)(digit - '0')
           : isxdigit((unsigned char)digit) ? (unsigned)(tolower((unsigned char)digit) - 'a' + 10)
                                            : 16;
}

/* What a number is multiplied by, or 0 for an unknown suffix. */
static uint64_t scale_of(const char *suffix)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"ns", 1},
                 {"us", 1000},
                 {"ms", NS_PER_MS},
                 {"s", NS_PER_SECOND},
                 {"m", 60 * NS_PER_SECOND},
                 {"h", 3600 * NS_PER_SECOND},
                 {"d", 86400 * NS_PER_SECOND}};
    array_each(unit, units)
        if (string_equals(suffix, unit->name))
            return unit->ns;
    if (tolower((unsigned char)*suffix) != 'e')
        return !suffix[strspn(suffix, "uUlL")];
    char *rest;
    uint64_t scale = 1, power = strtoull(suffix + 1, &rest, 10);
    if (*rest || rest == suffix + 1 || power > 19)
        return 0;
    while (power--)
        scale *= 10;
    return scale;
}

static void read_number(Lexer *lexer, Token *token)
{
    token->span = take(lexer, name_length(here(lexer)));
    const char *text = token->text = source_text(lexer->source, token->span);
    unsigned base = *text != '0' ? 10 : tolower(text[1]) == 'x' ? 16 : text[1] == 'b' ? 2 : 8;
    text += base == 16 || base == 2 ? 2 : 0;
    bool is_too_large = false, is_empty = !*text;
    for (; *text == '_' || digit_value(*text) < base; text++)
        if (*text != '_')
            is_too_large |= ckd_mul(&token->number, token->number, base) ||
                            ckd_add(&token->number, token->number, digit_value(*text));
    uint64_t scale = scale_of(text);
    if (!scale || is_empty)
        SOURCE_FAIL(lexer->source, token->span, "this is not a number");
    if (is_too_large || ckd_mul(&token->number, token->number, scale))
        SOURCE_FAIL(lexer->source, token->span, "this does not fit in 64 bits");
    bool is_member = token->span.start && lexer->source->text[token->span.start - 1] == '.';
    if (!is_member && *here(lexer) == '.' && isdigit((unsigned char)here(lexer)[1]))
        SOURCE_FAIL_ADVISING(lexer->source, token->span, "Scale it up, and divide last.",
                             "there are only whole numbers");
}

static char read_escape(Lexer *lexer)
{
    static const char letters[] = "ntrabfve\\\"'", meanings[] = "\n\t\r\a\b\f\v\033\\\"'";
    Span span = ahead(lexer, 1 + (here(lexer)[1] != '\0'));
    take(lexer, 1);
    const char *letter = *here(lexer) ? strchr(letters, *here(lexer)) : nullptr;
    if (letter) {
        take(lexer, 1);
        return meanings[letter - letters];
    }
    unsigned base = *here(lexer) == 'x' ? 16 : 8, value = 0, count = 0;
    take(lexer, base == 16);
    for (; count < (base == 16 ? 2 : 3) && digit_value(*here(lexer)) < base; count++)
        value = value * base + digit_value(lexer->source->text[take(lexer, 1).start]);
    if (!count || value > UINT8_MAX)
        SOURCE_FAIL(lexer->source, span, "unknown escape");
    return (char)value;
}

static void read_quoted(Lexer *lexer, Token *token)
{
    char quote = *here(lexer);
    size_t extent = 1, length = 0;
    for (const char *text = here(lexer); text[extent] != quote; extent++) {
        if (!text[extent] || text[extent] == '\n')
            SOURCE_FAIL(lexer->source, ahead(lexer, extent), "this has no closing quote");
        extent += text[extent] == '\\' && text[extent + 1];
    }
    token->span = ahead(lexer, extent + 1);
    char *contents = arena_allocate(&lexer->source->memory, extent);
    for (take(lexer, 1); *here(lexer) != quote;)
        contents[length++] =
            *here(lexer) == '\\' ? read_escape(lexer) : lexer->source->text[take(lexer, 1).start];
    take(lexer, 1);
    contents[length] = '\0';
    token->text = contents;
    token->kind = quote == '"' ? TOKEN_STRING : TOKEN_NUMBER;
    token->number = (uint8_t)*contents;
    if (quote != '"' && length != 1)
        SOURCE_FAIL(lexer->source, token->span, "a string takes double quotes");
}

static size_t mark_length(const char *text)
{
    static const char *const marks[] = {
        "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
        "&&",  "||",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", ".."};
    array_each(mark, marks)
        if (string_starts_with(text, *mark))
            return strlen(*mark);
    return strchr("+-*/%&|^~!<>=?:;,.()[]{}", *text) != nullptr;
}

static Token read_token(Lexer *lexer)
{
    char first = lexer_peek(lexer);
    const char *text = here(lexer);
    Token token = {TOKEN_END, ahead(lexer, 0), "", 0};
    size_t length = name_length(text);
    if (isdigit((unsigned char)first)) {
        token.kind = TOKEN_NUMBER;
        read_number(lexer, &token);
        return token;
    }
    if (first == '"' || first == '\'') {
        read_quoted(lexer, &token);
        return token;
    }
    if (length) {
        token.kind = TOKEN_NAME;
    } else if (first == '@' || first == '$') {
        bool is_count = first == '$' && text[1] == '#';
        length = 1 + (is_count ? 1 : name_length(text + 1));
        token.kind = first == '@'                                  ? TOKEN_MAP
                     : is_count || isdigit((unsigned char)text[1]) ? TOKEN_PARAMETER
                                                                   : TOKEN_VARIABLE;
    } else if (first) {
        token.kind = TOKEN_MARK;
        if (!(length = mark_length(text)))
            SOURCE_FAIL(lexer->source, ahead(lexer, (size_t)MAX(mblen(text, 4), 1)),
                        "this character has no meaning here");
    }
    token.span = take(lexer, length);
    token.text = source_text(lexer->source, token.span);
    return token;
}

Token lexer_next(Lexer *lexer)
{
    for (;;) {
        Token token = read_token(lexer);
        if (lexer->bytes_read > LARGEST_EXPANDED)
            SOURCE_FAIL(lexer->source, token.span, "its macros make the script larger than 2 MB");
        const Macro *macro = token.kind == TOKEN_NAME ? find_macro(lexer, token.text) : nullptr;
        if (!macro)
            return token;
        if (lexer->depth + 1 == DEEPEST_EXPANSION)
            SOURCE_FAIL(lexer->source, token.span, "macros nest over %d deep", DEEPEST_EXPANSION);
        lexer->unread[++lexer->depth] = macro->body;
    }
}

Span lexer_probe_name(Lexer *lexer)
{
    lexer_peek(lexer);
    const char *text = here(lexer);
    size_t length = 0;
    for (bool is_quoted = false; text[length] && text[length] != '\n'; length++) {
        is_quoted ^= text[length] == '"';
        if (!is_quoted && strchr(" \t,{};", text[length]))
            break;
    }
    return take(lexer, length);
}
