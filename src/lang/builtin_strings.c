/* Strings and buffers. */
#include "lang/builtin.h"

/* A longer string ends in two dots. One that could not be read is empty, and is counted. */
void builtin_read_string(Lowerer *lowerer, Operand place, uint32_t room, Place from, Operand limit)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel done = ir_label(ir);
    bool can_be_cut = room == builtin_string_size(lowerer->script);
    Operand size = limit.kind ? ir_plus(limit, 1) : ir_constant(room - can_be_cut);
    lower_zero(lowerer, place, 0, whole_words(room));
    Operand length =
        lower_read_bytes(lowerer, place, size, limit.kind ? room - can_be_cut : 0, from, true);
    lower_count_unread(lowerer, length, from);
    if (can_be_cut) {
        ir_jump_if(ir, BPF_JNE, length, ir_constant(room - 1), done);
        ir_store(ir, 1, ir_plus(place, room - 3), ir_constant('.'));
        ir_store(ir, 1, ir_plus(place, room - 2), ir_constant('.'));
    }
    ir_place(ir, done);
}

static Type *check_str(Checker *checker, Expr *call)
{
    Expr *from = call->left, *limit = from->next;
    uint64_t size = builtin_string_size(checker->script);
    Type *type = check_value(checker, from);
    if (limit && check_number(checker, limit) && limit->is_constant && limit->constant < size - 2)
        size = limit->constant + 1;
    const char *text = from->kind == EXPR_NUMBER                        ? from->text
                       : from->is_constant && type->kind == TYPE_STRING ? from->string
                                                                        : nullptr;
    if (text && (!limit || limit->is_constant))
        return check_as_string(
            checker, call,
            source_format(checker->source, "%.*s", limit ? (int)size - 1 : -1, text));
    if (type->kind == TYPE_STRING && !limit)
        return type;
    if (!type_is_number(type) && type->kind != TYPE_STRING && type->kind != TYPE_ARRAY)
        CHECK_FAIL(checker, from, "str takes an address, not %s", check_type_name(checker, type));
    if (type->kind == TYPE_ARRAY && type->size)
        size = MIN(size, type->size + 1);
    return type_new(checker->source, TYPE_STRING, (uint32_t)size);
}

/* A negative length, such as a failed read gives, means nothing at all. */
static Operand lower_length(Lowerer *lowerer, Expr *expr, uint32_t most)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel done = ir_label(ir);
    Operand given = lower_word(lowerer, expr), length = ir_copy(ir, ir_constant(0));
    ir_jump_if(ir, BPF_JSLT, given, ir_constant(0), done);
    ir_move(ir, length, given);
    ir_jump_if(ir, BPF_JLE, length, ir_constant(most), done);
    ir_move(ir, length, ir_constant(most));
    ir_place(ir, done);
    return length;
}

static void fill_str(Lowerer *lowerer, Expr *call, Operand place)
{
    Expr *from = call->left, *limit = from->next;
    if (from->type->kind == TYPE_STRING && !limit) {
        lower_into(lowerer, from, place, call->type);
        return;
    }
    Place bytes = lower_pointee(lowerer, from);
    builtin_read_string(lowerer, place, call->type->size, bytes,
                        limit ? lower_length(lowerer, limit, call->type->size) : (Operand){});
}

static Type *check_buf(Checker *checker, Expr *call)
{
    Expr *from = call->left, *limit = from->next;
    Type *type = check_value(checker, from);
    uint64_t size = builtin_string_size(checker->script) - 2;
    if (!type_is_number(type) && type->kind != TYPE_STRING && type->kind != TYPE_ARRAY)
        CHECK_FAIL(checker, from, "buf takes an address, not %s", check_type_name(checker, type));
    if (type_is_number(type) && !limit)
        CHECK_FAIL(checker, call, "buf needs a length, unless it is given an array");
    uint32_t whole = from->stored ? from->stored->size : type->size;
    if (!type_is_number(type) && whole)
        size = MIN(size, whole);
    if (limit && check_number(checker, limit) && limit->is_constant)
        size = MIN(size, limit->constant);
    return type_new(checker->source, TYPE_BUFFER, WORD + (uint32_t)size);
}

static void fill_buf(Lowerer *lowerer, Expr *call, Operand place)
{
    uint32_t most = call->type->size - WORD;
    Place bytes = lower_pointee(lowerer, call->left);
    Operand length =
        call->left->next ? lower_length(lowerer, call->left->next, most) : ir_constant(most);
    ir_store(lowerer->scope.ir, WORD, place, length);
    lower_zero(lowerer, place, WORD, type_room(call->type));
    if (most)
        lower_count_unread(
            lowerer, lower_read_bytes(lowerer, ir_plus(place, WORD), length, most, bytes, false),
            bytes);
}

static Type *check_two_strings(Checker *checker, Expr *call)
{
    check_string(checker, call->left);
    check_string(checker, call->left->next);
    if (call->count > 2)
        call->constant = (uint64_t)check_constant(checker, call->left->next->next, 0, INT64_MAX);
    return type_integer(WORD, true);
}

static Operand lower_strncmp(Lowerer *lowerer, Expr *call)
{
    return ir_is_nonzero(lowerer->scope.ir,
                         lower_difference(lowerer, call->left, call->left->next, call->constant));
}

/* 0 if the needle is at `at`. It has no branches, so the verifier has one path for each place. */
static Operand mismatch_at(Ir *ir, Operand at, const Expr *needle, Operand needle_address)
{
    Operand mismatch = ir_constant(0);
    for (uint32_t i = 0; i + 1 < needle->type->size; i++) {
        Operand wanted = needle->is_constant ? ir_constant((uint8_t)needle->string[i])
                                             : ir_load(ir, 1, ir_plus(needle_address, i));
        Operand bits = ir_compute(ir, BPF_XOR, ir_load(ir, 1, ir_plus(at, i)), wanted);
        if (!needle->is_constant) /* Past the needle's end, anything will do. */
            bits = ir_compute(ir, BPF_MUL, bits, wanted);
        mismatch = ir_compute(ir, BPF_OR, bits, mismatch);
    }
    return mismatch;
}

static Operand lower_strcontains(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    Expr *haystack = call->left, *needle = haystack->next;
    Type padded = {TYPE_STRING, .size = haystack->type->size + needle->type->size};
    Operand start = lower_room(lowerer, padded.size);
    lower_into(lowerer, haystack, start, &padded);
    Operand needle_address = needle->is_constant ? (Operand){} : lower_to_memory(lowerer, needle);
    Operand at = ir_copy(ir, start), left = ir_copy(ir, ir_constant(haystack->type->size));
    Operand is_found = ir_copy(ir, ir_constant(1));
    IrLabel top = ir_label(ir), missing = ir_label(ir), done = ir_label(ir);
    ir_place(ir, top);
    ir_jump_if(ir, BPF_JEQ, mismatch_at(ir, at, needle, needle_address), ir_constant(0), done);
    ir_jump_if(ir, BPF_JEQ, ir_load(ir, 1, at), ir_constant(0), missing);
    ir_move(ir, at, ir_plus(at, 1));
    ir_move(ir, left, ir_plus(left, UINT64_MAX));
    ir_jump_if(ir, BPF_JNE, left, ir_constant(0), top);
    ir_place(ir, missing);
    ir_move(ir, is_found, ir_constant(0));
    ir_place(ir, done);
    return is_found;
}

const Builtin string_builtins[] = {
    {"str", 1, 2, check_str, .fill = fill_str},
    {"buf", 1, 2, check_buf, .fill = fill_buf},
    {"strncmp", 3, 3, check_two_strings, .lower = lower_strncmp},
    {"strcontains", 2, 2, check_two_strings, .lower = lower_strcontains},
    {},
};
