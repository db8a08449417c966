/* From text to syntax, by recursive descent. Only parse_script and parse_declaration are for other
 * passes; the rest is shared by the parser's own files. */
#pragma once

#include "lang/lexer.h"
#include "lang/syntax.h"
#include "lang/type_table.h"

/* `parameters` stand for $1 and on, and end with null. */
Syntax parse_script(TypeTable *types, char *const *parameters);

/* A C type such as "const char *", or null if it cannot be understood. */
Type *parse_declaration(TypeTable *types, const char *text);

enum {
    DEEPEST_NESTING = 200,
    LONGEST_CHAIN = 1000,
    MOST_PROBE_NAMES = 4096,
    LONGEST_PROBE_NAME = 16 << 10
};

typedef struct Parser {
    Source *source;
    TypeTable *types;
    char *const *parameters;
    size_t parameter_count;
    Lexer lexer;
    Token token;    /* the next one, if `has_token` */
    bool has_token; /* nothing is read ahead of need, since a probe's name is not tokens */
    Span last;
    unsigned depth, uses, probe_name_count;
} Parser;

const Token *parser_peek(Parser *parser);
Token parser_take(Parser *parser);

/* For a mark or a keyword. */
bool parser_sees(Parser *parser, const char *text);
bool parser_accept(Parser *parser, const char *text);
void parser_expect(Parser *parser, const char *text);
Token parser_expect_kind(Parser *parser, TokenKind kind, const char *what);
[[noreturn]] void parser_fail_expecting(Parser *parser, const char *what);

/* Whoever calls this lowers `depth` afterwards. */
void parser_descend(Parser *parser);

Expr *parse_expression(Parser *parser);
Expr *parse_operand(Parser *parser);
uint64_t parse_constant(Parser *parser);
Statement *parse_block(Parser *parser);

bool parser_sees_type(Parser *parser);
Type *parse_type(Parser *parser);

/* A struct, union, enum or typedef at the top of a script. */
void parse_definition(Parser *parser);
