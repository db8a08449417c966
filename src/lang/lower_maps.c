/* Reading and updating maps. An update is laid out as a record for sear, so that one which finds
 * its map full can be sent there as it is. */
#include "lang/builtin.h"

typedef struct Update {
    const ScriptMap *map;
    Operand record, key, value;
} Update;

void lower_key(Lowerer *lowerer, const ScriptMap *map, Expr *keys, Operand place)
{
    if (keys && !keys->next && keys->type->kind == TYPE_TUPLE)
        lower_into(lowerer, keys, place, map->key);
    else if (keys)
        lower_members(lowerer, keys, place, map->key);
    else
        lower_zero(lowerer, place, 0, WORD);
}

static Operand look_up(Lowerer *lowerer, const ScriptMap *map, Operand key)
{
    return IR_CALL(lowerer->scope.ir, map_lookup_elem, ir_map(map->id), key);
}

Operand lower_lookup(Lowerer *lowerer, const ScriptMap *map, Expr *keys)
{
    Operand key = lower_room(lowerer, map->key_size);
    lower_key(lowerer, map, keys, key);
    return look_up(lowerer, map, key);
}

Operand lower_stored_word(Lowerer *lowerer, const ScriptMap *map, Operand value)
{
    Ir *ir = lowerer->scope.ir;
    Operand word = ir_load(ir, WORD, value);
    if (map->aggregate == AGGREGATE_AVG)
        return lower_division(ir, false, word, ir_load(ir, WORD, ir_plus(value, WORD)));
    if (!extreme_mask(map->aggregate))
        return word;
    Operand extreme = ir_compute(ir, BPF_XOR, word, ir_constant(extreme_mask(map->aggregate)));
    return ir_compute(ir, BPF_MUL, extreme, ir_is_nonzero(ir, word)); /* 0 after zero() */
}

/* A missing key gives 0. */
static Operand word_if_found(Lowerer *lowerer, const ScriptMap *map, Operand found)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel done = ir_label(ir);
    Operand word = ir_copy(ir, ir_constant(0));
    ir_jump_if(ir, BPF_JEQ, found, ir_constant(0), done);
    ir_move(ir, word, lower_stored_word(lowerer, map, found));
    ir_place(ir, done);
    return word;
}

Operand lower_map_read(Lowerer *lowerer, Expr *expr)
{
    uint32_t stack_used = lowerer->scope.stack_used, scratch_used = lowerer->scratch_used;
    Operand found = lower_lookup(lowerer, expr->map, expr->left);
    lowerer->scope.stack_used = stack_used;
    lowerer->scratch_used = scratch_used;
    return word_if_found(lowerer, expr->map, found);
}

void lower_map_read_into(Lowerer *lowerer, Expr *expr, Operand place, const Type *type)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel missing = ir_label(ir), done = ir_label(ir);
    Operand found = lower_lookup(lowerer, expr->map, expr->left);
    ir_jump_if(ir, BPF_JEQ, found, ir_constant(0), missing);
    lower_convert(lowerer, place, type, found, expr->map->value);
    ir_jump(ir, done);
    ir_place(ir, missing);
    lower_zero(lowerer, place, 0, type_room(type));
    ir_place(ir, done);
}

static void overflow(Lowerer *lowerer, const Update *update, ActionKind kind)
{
    const ScriptMap *map = update->map;
    if (map->spills)
        lower_send(lowerer, (Action){kind, .map = map}, update->record,
                   ir_constant(map->key_size + map->value_size), 0);
    else
        lower_count_loss(lowerer, (Loss){LOSS_KEY, .map = map});
}

static void jump_if_stored(Lowerer *lowerer, const Update *update, uint64_t flags, IrLabel label)
{
    Ir *ir = lowerer->scope.ir;
    Operand failure = IR_CALL(ir, map_update_elem, ir_map(update->map->id), update->key,
                              update->value, ir_constant(flags));
    ir_jump_if(ir, BPF_JEQ, failure, ir_constant(0), label);
}

static void set(Lowerer *lowerer, const Update *update)
{
    IrLabel done = ir_label(lowerer->scope.ir);
    if (update->map->storage != STORAGE_USER_SPACE)
        jump_if_stored(lowerer, update, BPF_ANY, done);
    overflow(lowerer, update, ACTION_SET);
    ir_place(lowerer->scope.ir, done);
}

static void merge(Lowerer *lowerer, const Update *update, Operand entry, IrLabel done)
{
    Ir *ir = lowerer->scope.ir;
    if (extreme_mask(update->map->aggregate)) {
        Operand value = ir_load(ir, WORD, update->value);
        ir_jump_if(ir, BPF_JGE, ir_load(ir, WORD, entry), value, done);
        ir_store(ir, WORD, entry, value);
        return;
    }
    for (uint32_t at = 0; at < update->map->value_size; at += WORD)
        ir_atomic_add(ir, ir_plus(entry, at), ir_load(ir, WORD, ir_plus(update->value, at)));
}

/* Another CPU may add the key between the lookup and the insertion. */
static void add(Lowerer *lowerer, const Update *update)
{
    Ir *ir = lowerer->scope.ir;
    const ScriptMap *map = update->map;
    if (map->storage == STORAGE_USER_SPACE) {
        overflow(lowerer, update, ACTION_ADD);
        return;
    }
    IrLabel found = ir_label(ir), done = ir_label(ir);
    Operand entry = look_up(lowerer, map, update->key);
    ir_jump_if(ir, BPF_JNE, entry, ir_constant(0), found);
    if (map->storage != STORAGE_COUNTER) {
        jump_if_stored(lowerer, update, BPF_NOEXIST, done);
        ir_move(ir, entry, look_up(lowerer, map, update->key));
        ir_jump_if(ir, BPF_JNE, entry, ir_constant(0), found);
        overflow(lowerer, update, ACTION_ADD);
    }
    ir_jump(ir, done);
    ir_place(ir, found);
    merge(lowerer, update, entry, done);
    ir_place(ir, done);
}

static Operand assign_word(Lowerer *lowerer, Expr *assignment, const Update *update,
                           bool wants_value)
{
    Ir *ir = lowerer->scope.ir;
    const ScriptMap *map = update->map;
    Operand value = lower_word(lowerer, assignment->right), old = {};
    if ((assignment->op == OP_ADD || assignment->op == OP_SUBTRACT) &&
        map->value->kind == TYPE_INTEGER) {
        Operand change =
            assignment->op == OP_ADD ? value : ir_compute(ir, BPF_SUB, ir_constant(0), value);
        if (wants_value)
            old = word_if_found(lowerer, map, look_up(lowerer, map, update->key));
        ir_store(ir, WORD, update->value, change);
        add(lowerer, update);
        return !wants_value || assignment->gives_old_value ? old
                                                           : ir_compute(ir, BPF_ADD, old, change);
    }
    if (assignment->op) {
        old = word_if_found(lowerer, map, look_up(lowerer, map, update->key));
        value = lower_operation(lowerer, assignment, old, value);
    }
    ir_store(ir, WORD, update->value, value);
    set(lowerer, update);
    return assignment->gives_old_value ? old : value;
}

Operand lower_map_assignment(Lowerer *lowerer, Expr *assignment, bool wants_value)
{
    const ScriptMap *map = assignment->left->map;
    Operand record = lower_room(lowerer, WORD + map->key_size + map->value_size);
    Update update = {map, record, ir_plus(record, WORD), ir_plus(record, WORD + map->key_size)};
    lower_key(lowerer, map, assignment->left->left, update.key);
    if (map->aggregate) {
        builtin_lower_aggregate(lowerer, assignment->right, map,
                                ir_plus(update.key, map->key->size), update.value);
        add(lowerer, &update);
    } else if (type_is_word(map->value)) {
        return assign_word(lowerer, assignment, &update, wants_value);
    } else {
        lower_into(lowerer, assignment->right, update.value, map->value);
        set(lowerer, &update);
    }
    return (Operand){};
}
