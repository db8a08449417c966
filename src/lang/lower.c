/* Statements, and the program around them. */
#include "lang/builtin.h"
#include "lang/emit.h"
#include "lang/stack_ticket.h"

enum {
    STACK_SIZE = 512,
    ROOM_FOR_OBJECTS = 384,
    ROOM_WHEN_SPARING = 32,
    ROOM_FOR_KERNEL = 32, /* it keeps a loop's deadline there */
    LARGEST_SCRATCH = 32 << 10,
    MOST_STEPS = 120000,
    WORK_IN_A_STEP = 4,
    MOST_CALLBACKS = 240,  /* The kernel takes 256 functions, with the copier's. */
    TURNS_FOR_A_MAP = 512, /* going through one visits all its buckets, even if it is empty */
};

static Span whole_probe(const Lowerer *lowerer)
{
    return lowerer->program->points->origin->span;
}

[[noreturn]] static void fail_too_large(const Lowerer *lowerer)
{
    SOURCE_FAIL_ADVISING(&lowerer->script->source, whole_probe(lowerer),
                         "Unroll less, or split it into several probes.",
                         "this probe is too large for one BPF program");
}

void lower_step(Lowerer *lowerer)
{
    if (++lowerer->steps + lowerer->scope.ir->instructions.count > MOST_STEPS)
        fail_too_large(lowerer);
}

static Operand scratch_room(Lowerer *lowerer, uint32_t size)
{
    if (size > LARGEST_SCRATCH - lowerer->scratch_used)
        SOURCE_FAIL(&lowerer->script->source, lowerer->scope.ir->span,
                    "this needs over the %d KB that a probe has to work in", LARGEST_SCRATCH >> 10);
    Operand place = ir_plus(lowerer->scope.scratch, lowerer->scratch_used);
    lowerer->scratch_used += size;
    lowerer->scratch_size = MAX(lowerer->scratch_size, lowerer->scratch_used);
    return place;
}

static Operand stack_room(Scope *scope, uint32_t size)
{
    scope->stack_used += size;
    scope->ir->frame_size = MAX(scope->ir->frame_size, scope->stack_used);
    return (Operand){OPERAND_FRAME, 0, -(int64_t)scope->stack_used};
}

Operand lower_room(Lowerer *lowerer, uint32_t size)
{
    size = whole_words(MAX(size, 1));
    uint32_t most = lowerer->spares_stack ? ROOM_WHEN_SPARING
                    : lowerer->program->probe->uses & USES_USER_STACK
                        ? ROOM_FOR_OBJECTS - COPIER_STACK_SIZE
                        : ROOM_FOR_OBJECTS;
    return (uint64_t)lowerer->scope.stack_used + size <= most ? stack_room(&lowerer->scope, size)
                                                              : scratch_room(lowerer, size);
}

void lower_count_loss(Lowerer *lowerer, Loss loss)
{
    Script *script = lowerer->script;
    uint64_t key = map_pair(loss.kind, loss.map ? loss.map->id : loss.span.start);
    uint64_t number = map_get(&script->loss_numbers, key);
    if (!number) {
        vector_push(&script->losses, loss);
        map_put(&script->loss_numbers, key, number = script->losses.count);
    }
    ir_atomic_add(lowerer->scope.ir, ir_plus(IR_GLOBAL(losses), (number - 1) * WORD),
                  ir_constant(1));
}

void lower_count_unread(Lowerer *lowerer, Operand result, Place from)
{
    if (from.space != SPACE_EITHER)
        return;
    Ir *ir = lowerer->scope.ir;
    IrLabel done = ir_label(ir);
    ir_jump_if(ir, BPF_JSGE, result, ir_constant(0), done);
    ir_jump_if(ir, BPF_JEQ, from.address, ir_constant(0), done);
    lower_count_loss(lowerer, (Loss){LOSS_STRING, .span = ir->span});
    ir_place(ir, done);
}

Operand lower_send(Lowerer *lowerer, Action action, Operand record, Operand size, uint32_t limit)
{
    Ir *ir = lowerer->scope.ir;
    ir_store(ir, WORD, record, ir_constant(lowerer->script->actions.count));
    vector_push(&lowerer->script->actions, action);
    Operand failure = IR_CALL(ir, ringbuf_output, ir_map(MAP_OF_RECORDS), record,
                              ir_plus(size, WORD), ir_constant(0));
    if (limit)
        ir_limit_operand(ir, 2, WORD + limit);
    IrLabel sent = ir_label(ir);
    ir_jump_if(ir, BPF_JEQ, failure, ir_constant(0), sent);
    lower_count_loss(lowerer, action.kind >= ACTION_SET ? (Loss){LOSS_KEY, .map = action.map}
                                                        : (Loss){.kind = LOSS_RECORD});
    ir_place(ir, sent);
    return failure;
}

void lower_leave(Lowerer *lowerer)
{
    Scope *scope = &lowerer->scope;
    if (scope->ir != lowerer->functions.items[0])
        ir_store(scope->ir, WORD, ir_plus(scope->scratch, (uint64_t)lowerer->is_leaving.number),
                 ir_constant(1));
    ir_jump(scope->ir, scope->end);
}

static void begin_function(Lowerer *lowerer, Span span)
{
    Ir *ir = NEW(Ir);
    ir->span = span;
    for (uint32_t i = 0; i < lowerer->functions.count; i++)
        ir->caller = lowerer->functions.items[i] == lowerer->scope.ir ? i : ir->caller;
    vector_push(&lowerer->functions, ir);
    lowerer->scope = (Scope){ir, .end = ir_label(ir)};
}

/* Even the kernel's own watch needs a limit, as it may end the program where it stands. That one is
 * read from memory, so that the verifier does not count the turns one by one. */
static void allow_turns(Lowerer *lowerer)
{
    Ir *ir = lowerer->scope.ir;
    lowerer->scope.turns = lowerer->most_turns ? ir_copy(ir, ir_constant(lowerer->most_turns))
                                               : ir_load(ir, WORD, IR_GLOBAL(most_turns));
}

Scope lower_begin_callback(Lowerer *lowerer, Operand *key, Operand *value)
{
    Scope outer = lowerer->scope, *scope = &lowerer->scope;
    if (lowerer->functions.count > MOST_CALLBACKS)
        fail_too_large(lowerer);
    lowerer->steps += outer.ir->instructions.count;
    begin_function(lowerer, outer.ir->span);
    *key = ir_parameter(scope->ir, BPF_REG_2);
    *value = ir_parameter(scope->ir, BPF_REG_3);
    Operand shared = ir_parameter(scope->ir, BPF_REG_4);
    scope->scratch = ir_load(scope->ir, WORD, shared);
    scope->context = ir_load(scope->ir, WORD, ir_plus(shared, WORD));
    allow_turns(lowerer);
    scope->on_break = scope->end;
    scope->on_continue = ir_label(scope->ir);
    return outer;
}

Operand lower_end_callback(Lowerer *lowerer, Scope outer, const ScriptMap *map)
{
    Scope *scope = &lowerer->scope;
    ir_place(scope->ir, scope->on_continue);
    ir_return(scope->ir, ir_constant(0));
    ir_place(scope->ir, scope->end);
    ir_return(scope->ir, ir_constant(1));
    Operand callback = {OPERAND_FUNCTION, 0, 0};
    while (lowerer->functions.items[callback.id] != scope->ir)
        callback.id++;
    lowerer->steps += scope->ir->instructions.count - outer.ir->instructions.count;
    *scope = outer;
    Operand shared = stack_room(scope, 2 * WORD);
    ir_store(scope->ir, WORD, shared, scope->scratch);
    ir_store(scope->ir, WORD, ir_plus(shared, WORD), scope->context);
    Operand count =
        IR_CALL(scope->ir, for_each_map_elem, ir_map(map->id), callback, shared, ir_constant(0));
    if (lowerer->most_turns == LOOPS_WATCHED_BY_KERNEL || lowerer->most_turns == MOST_TURNS)
        ir_move(scope->ir, scope->turns, ir_plus(scope->turns, -(uint64_t)TURNS_FOR_A_MAP));
    Operand is_leaving = ir_plus(scope->scratch, (uint64_t)lowerer->is_leaving.number);
    ir_jump_if(scope->ir, BPF_JNE, ir_load(scope->ir, WORD, is_leaving), ir_constant(0),
               scope->end);
    return count;
}

static void lower_block(Lowerer *lowerer, const Statement *first);

/* A loop that is stopped early is counted. */
static void lower_turn(Lowerer *lowerer, const Statement *loop, IrLabel top, IrLabel done)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel overdue = ir_label(ir);
    Operand turns = lowerer->scope.turns;
    ir_jump_if(ir, BPF_JSLE, turns, ir_constant(0), overdue);
    ir_move(ir, turns, ir_plus(turns, UINT64_MAX));
    if (lowerer->most_turns == LOOPS_WATCHED_BY_KERNEL)
        ir_may_loop(ir, overdue);
    ir_jump(ir, top);
    ir_place(ir, overdue);
    lower_count_loss(lowerer, (Loss){LOSS_LOOP, .span = loop->span});
    ir_place(ir, done);
}

static void lower_loop(Lowerer *lowerer, const Statement *loop)
{
    Scope *scope = &lowerer->scope;
    Ir *ir = scope->ir;
    IrLabel top = ir_label(ir), done = scope->on_break = ir_label(ir);
    scope->on_continue = ir_label(ir);
    Operand next = {}, limit = {};
    if (loop->kind == STATEMENT_FOR_RANGE) {
        next = ir_copy(ir, lower_word(lowerer, loop->value));
        limit = ir_copy(ir, lower_word(lowerer, loop->limit));
    }
    ir_place(ir, top);
    if (loop->kind == STATEMENT_WHILE) {
        lower_jump_unless(lowerer, loop->value, done);
    } else {
        ir_jump_if(ir, BPF_JSGE, next, limit, done);
        lower_write_variable(lowerer, loop->variable->variable, next);
        ir_move(ir, next, ir_plus(next, 1));
    }
    lower_block(lowerer, loop->body);
    ir->span = loop->span;
    ir_place(ir, scope->on_continue);
    lower_turn(lowerer, loop, top, done);
}

static void lower_unroll(Lowerer *lowerer, const Statement *loop)
{
    Scope *scope = &lowerer->scope;
    scope->on_break = ir_label(scope->ir);
    for (uint64_t turn = 0; turn < loop->value->constant; turn++) {
        scope->on_continue = ir_label(scope->ir);
        lower_block(lowerer, loop->body);
        ir_place(scope->ir, scope->on_continue);
    }
    ir_place(scope->ir, scope->on_break);
}

static void lower_for_map(Lowerer *lowerer, const Statement *loop)
{
    const ScriptMap *map = loop->value->map;
    const Variable *pair = loop->variable->variable;
    Operand key, value;
    Scope outer = lower_begin_callback(lowerer, &key, &value);
    Operand place = lower_read_variable(lowerer, pair);
    const Field *first = pair->type->fields, *second = first->next;
    lower_convert(lowerer, place, first->type, key,
                  map->key->count == 1 ? map->key->fields->type : map->key);
    place = ir_plus(place, second->offset);
    if (type_is_word(map->value))
        ir_store(lowerer->scope.ir, WORD, place, lower_stored_word(lowerer, map, value));
    else
        lower_convert(lowerer, place, second->type, value, map->value);
    lower_block(lowerer, loop->body);
    lower_end_callback(lowerer, outer, map);
}

static void lower_if(Lowerer *lowerer, const Statement *choice)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel otherwise = ir_label(ir), done = ir_label(ir);
    lower_jump_unless(lowerer, choice->value, otherwise);
    lower_block(lowerer, choice->body);
    if (choice->otherwise)
        ir_jump(ir, done);
    ir_place(ir, otherwise);
    lower_block(lowerer, choice->otherwise);
    ir_place(ir, done);
}

static void zero_variable(Lowerer *lowerer, const Variable *variable)
{
    if (variable->type && type_is_word(variable->type))
        lower_write_variable(lowerer, variable, ir_constant(0));
    else if (variable->type)
        lower_zero(lowerer, lower_read_variable(lowerer, variable), 0, type_room(variable->type));
}

static void lower_statement(Lowerer *lowerer, const Statement *statement)
{
    Scope *scope = &lowerer->scope;
    switch (statement->kind) {
    case STATEMENT_EXPRESSION:
        lower_effects(lowerer, statement->value);
        break;
    case STATEMENT_LET:
        if (statement->value)
            lower_effects(lowerer,
                          &(Expr){EXPR_ASSIGN, statement->span, .left = statement->variable,
                                  .right = statement->value, .type = type_void()});
        else
            zero_variable(lowerer, statement->variable->variable);
        break;
    case STATEMENT_IF:
        lower_if(lowerer, statement);
        break;
    case STATEMENT_WHILE:
    case STATEMENT_FOR_RANGE:
        lower_loop(lowerer, statement);
        break;
    case STATEMENT_UNROLL:
        lower_unroll(lowerer, statement);
        break;
    case STATEMENT_FOR_MAP:
        lower_for_map(lowerer, statement);
        break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        ir_jump(scope->ir,
                statement->kind == STATEMENT_BREAK ? scope->on_break : scope->on_continue);
        break;
    case STATEMENT_RETURN:
        lower_leave(lowerer);
        break;
    }
}

static void lower_block(Lowerer *lowerer, const Statement *first)
{
    builtin_fuse_prints(first);
    list_each(statement, first) {
        Scope before = lowerer->scope;
        uint32_t scratch_used = lowerer->scratch_used;
        before.ir->span = statement->span;
        lower_statement(lowerer, statement);
        lowerer->scope = before;
        lowerer->scratch_used = scratch_used;
        lower_step(lowerer);
    }
}

/* Each area starts with a count of its claimants. Whoever finds it at 1 has it alone. */
static void claim_scratch(Lowerer *lowerer, IrLabel without_scratch)
{
    Scope *scope = &lowerer->scope;
    Ir *ir = scope->ir;
    IrLabel claimed = ir_label(ir);
    Operand key = stack_room(scope, WORD);
    for (uint32_t area = 0; area < SCRATCH_AREAS; area++) {
        ir_store(ir, sizeof area, key, ir_constant(area));
        ir_move(ir, scope->scratch, IR_CALL(ir, map_lookup_elem, ir_map(MAP_OF_SCRATCH), key));
        ir_jump_if(ir, BPF_JEQ, scope->scratch, ir_constant(0), without_scratch);
        ir_atomic_add(ir, scope->scratch, ir_constant(1));
        ir_jump_if(ir, BPF_JEQ, ir_load(ir, WORD, scope->scratch), ir_constant(1), claimed);
        ir_atomic_add(ir, scope->scratch, ir_constant(UINT64_MAX));
    }
    lower_count_loss(lowerer, (Loss){.kind = LOSS_SCRATCH});
    ir_jump(ir, without_scratch);
    ir_place(ir, claimed);
    scope->stack_used -= WORD;
}

static void give_home(Lowerer *lowerer, Variable *variable)
{
    variable->is_in_memory = lowerer->spares_stack || !type_is_word(variable->type);
    variable->home = !variable->is_in_memory ? ir_register(lowerer->scope.ir)
                     : lowerer->spares_stack ? scratch_room(lowerer, type_room(variable->type))
                                             : lower_room(lowerer, variable->type->size);
}

static void prepare_variables(Lowerer *lowerer)
{
    list_each(variable, lowerer->program->variables) {
        if (variable->type && variable->is_known)
            give_home(lowerer, variable);
        if (variable->needs_zeroing && variable->is_known)
            zero_variable(lowerer, variable);
    }
}

static void skip_other_calls(Lowerer *lowerer, const Point *point, IrLabel skip)
{
    Ir *ir = lowerer->scope.ir;
    Operand number =
        point->hook == HOOK_CALL_ENTRY
            ? ir_load(ir, WORD, ir_plus(lowerer->scope.context, WORD))
            : lower_call_register(lowerer, lower_arch(lowerer)->saved.call, sizeof(int));
    ir_jump_if(ir, BPF_JNE, number, ir_constant(point->id), skip);
}

/* A 32-bit program numbers its system calls differently. */
static void skip_32_bit_calls(Lowerer *lowerer, IrLabel skip)
{
    Ir *ir = lowerer->scope.ir;
    const Arch *arch = lower_arch(lowerer);
    Operand mode = lower_call_register(lowerer, arch->saved.mode, WORD);
    ir_jump_if(ir, BPF_JEQ, ir_compute(ir, BPF_AND, mode, ir_constant(arch->saved.mode_mask)),
               ir_constant(arch->saved.mode_of_32_bit), skip);
}

/* Gives the claim that it turned out to need. */
static Claim lower_probe(Lowerer *lowerer)
{
    const Program *program = lowerer->program;
    const Point *point = program->points;
    Scope *scope = &lowerer->scope;
    begin_function(lowerer, whole_probe(lowerer));
    Ir *ir = scope->ir;
    IrLabel out = ir_label(ir);
    scope->context = ir_parameter(ir, BPF_REG_1);
    scope->scratch = ir_register(ir);
    lowerer->is_leaving = ir_plus(scope->scratch, WORD);
    lowerer->scratch_used = 2 * WORD;
    lowerer->scratch_size = program->probe->uses & USES_CALLBACKS ? lowerer->scratch_used : 0;
    bool is_call = point->hook == HOOK_CALL_ENTRY || point->hook == HOOK_CALL_EXIT;
    if (is_call && !point->is_dispatched)
        skip_other_calls(lowerer, point, out);
    if (point->hook != HOOK_NONE)
        ir_jump_if(ir, BPF_JNE, ir_load(ir, WORD, IR_GLOBAL(is_stopped)), ir_constant(0), out);
    allow_turns(lowerer);
    if (lowerer->claim == CLAIM_AT_ONCE)
        claim_scratch(lowerer, out);
    if (program->probe->uses & USES_CALLBACKS)
        ir_store(ir, WORD, lowerer->is_leaving, ir_constant(0));
    if (program->probe->predicate) {
        ir->span = program->probe->predicate->span;
        lower_jump_unless(lowerer, program->probe->predicate,
                          lowerer->claim == CLAIM_AT_ONCE ? scope->end : out);
        ir->span = whole_probe(lowerer);
    }
    bool is_needed_at_once = lowerer->scratch_size;
    scope->stack_used = 0;
    if (is_call)
        skip_32_bit_calls(lowerer, lowerer->claim == CLAIM_AT_ONCE ? scope->end : out);
    if (lowerer->claim == CLAIM_AFTER_PREDICATE)
        claim_scratch(lowerer, out);
    prepare_variables(lowerer);
    lower_block(lowerer, program->probe->body);
    ir->span = whole_probe(lowerer);
    ir_place(ir, scope->end);
    if (lowerer->claim)
        ir_atomic_add(ir, scope->scratch, ir_constant(UINT64_MAX));
    ir_place(ir, out);
    /* 0 from a tracepoint would hide the event from everyone else who is sampling it. */
    ir_return(ir, ir_constant(point->origin->kind == PROBE_TRACEPOINT));
    return is_needed_at_once       ? CLAIM_AT_ONCE
           : lowerer->scratch_size ? CLAIM_AFTER_PREDICATE
                                   : CLAIM_NOTHING;
}

static void forget_functions(Lowerer *lowerer)
{
    vector_each(ir, &lowerer->functions) {
        vector_free(&(*ir)->instructions);
        free(*ir);
    }
    vector_free(&lowerer->functions);
}

/* False if the stack is too small. */
static bool allocate_and_emit(Lowerer *lowerer, bool *is_too_large)
{
    size_t count = lowerer->functions.count;
    AUTO_FREE Allocation *allocations = NEW_ARRAY(Allocation, count);
    AUTO_FREE uint32_t *depths = NEW_ARRAY(uint32_t, count);
    uint32_t room = STACK_SIZE -
                    (lowerer->program->probe->uses & USES_USER_STACK ? COPIER_STACK_SIZE : 0) -
                    (lowerer->program->has_loops ? ROOM_FOR_KERNEL : 0);
    bool fits = true;
    for (size_t i = 0; i < count; i++) {
        Ir *ir = lowerer->functions.items[i];
        if (i && !ir_mentions_function(lowerer->functions.items[ir->caller], (uint32_t)i))
            ir->instructions.count = 0;
        ir_prune(ir);
        allocations[i] = allocate_registers(ir);
        depths[i] = depths[ir->caller] + roundup(MAX(allocations[i].stack_size, 1), 32);
        fits &= depths[i] <= room;
    }
    *is_too_large =
        fits && !emit_program(lowerer->functions.items, allocations, count, lowerer->program);
    for (size_t i = 0; i < count; i++)
        free(allocations[i].homes);
    return fits;
}

/* How much memory it needs is known only afterwards, so it may be lowered again. */
static void lower_until_it_fits(void *context)
{
    Lowerer *lowerer = context;
    Script *script = lowerer->script;
    for (size_t action_count = script->actions.count;; script->actions.count = action_count) {
        forget_functions(lowerer);
        lowerer->steps = 0;
        Claim needed = lower_probe(lowerer);
        script->work += WORK_IN_A_STEP * (lowerer->steps + lowerer->scope.ir->instructions.count);
        bool is_too_large;
        if (needed != lowerer->claim)
            lowerer->claim = needed;
        else if (allocate_and_emit(lowerer, &is_too_large) && !is_too_large)
            break;
        else if (is_too_large || lowerer->spares_stack)
            fail_too_large(lowerer);
        else
            lowerer->spares_stack = true;
    }
    script->scratch_size = MAX(script->scratch_size, lowerer->scratch_size);
}

void lower_program(Script *script, Program *program, uint32_t most_turns)
{
    Lowerer lowerer = {script, program, most_turns,
                       .spares_stack = program->probe->uses & USES_CALLBACKS};
    Error *error = source_attempt(&script->source, lower_until_it_fits, &lowerer);
    forget_functions(&lowerer);
    if (error)
        source_pass_on(&script->source, error);
}
