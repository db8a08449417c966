/* Tokens, made on demand, with as much of C's preprocessor as scripts use: #define without
 * parameters, conditions, and #include, which the kernel's BTF satisfies. */
#pragma once

#include "lang/source.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_VARIABLE,  /* $x */
    TOKEN_MAP,       /* @x */
    TOKEN_PARAMETER, /* $1, $# */
    TOKEN_MARK,      /* an operator, or punctuation */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Span span;
    const char *text; /* as written; for a string, its contents */
    uint64_t number;
} Token;

typedef struct Macro {
    const char *name;
    Span body;
    bool is_undefined;
    struct Macro *previous;
} Macro;

enum { DEEPEST_EXPANSION = 16, MACRO_BUCKETS = 128 };

/* A copy can be read ahead, and thrown away. */
typedef struct Lexer {
    Source *source;
    Span unread[DEEPEST_EXPANSION]; /* the script, and then the macros being expanded */
    unsigned depth, open_conditions, macro_count;
    size_t bytes_read; /* a macro's count each time that it is expanded */
    Macro *macros[MACRO_BUCKETS];
} Lexer;

void lexer_init(Lexer *lexer, Source *source);
Token lexer_next(Lexer *lexer);

/* A probe's name follows rules of its own. Gives an empty span if none comes next. */
Span lexer_probe_name(Lexer *lexer);

/* The next character that is not space, a comment or a directive. */
char lexer_peek(Lexer *lexer);
