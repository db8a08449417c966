#include "counters/formula.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>

static const char *const operators_by_rank[] = {"&", "<>", "+-", "*/"};

static double apply(char operation, double left, double right)
{
    if (isnan(left) || isnan(right))
        return NAN;
    switch (operation) {
    case '&':
        return left != 0 && right != 0;
    case '<':
        return left < right;
    case '>':
        return left > right;
    case '+':
        return left + right;
    case '-':
        return fmax(left - right, 0);
    case '*':
        return left * right;
    default:
        return right != 0 ? left / right : NAN;
    }
}

static double parse_rank(const char **at, size_t rank, Variables variables);

static double parse_operand(const char **at, Variables variables)
{
    if (**at == '(') {
        ++*at;
        double value = parse_rank(at, 0, variables);
        ++*at;
        return value;
    }
    size_t length = strcspn(*at, " )");
    AUTO_FREE char *word = allocated(strndup(*at, length));
    *at += length;
    return isdigit((unsigned char)*word) ? strtod(word, nullptr)
                                         : variables.value(variables.context, word);
}

static double parse_rank(const char **at, size_t rank, Variables variables)
{
    if (rank == LENGTH(operators_by_rank))
        return parse_operand(at, variables);
    double value = parse_rank(at, rank + 1, variables);
    while (**at == ' ' && strchr(operators_by_rank[rank], (*at)[1])) {
        char operation = (*at)[1];
        *at += strlen(" + ");
        value = apply(operation, value, parse_rank(at, rank + 1, variables));
    }
    return value;
}

double formula_evaluate(const char *formula, Variables variables)
{
    return parse_rank(&formula, 0, variables);
}
