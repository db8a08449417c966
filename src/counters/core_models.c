/* The encodings and formulas are those that Intel, AMD and Arm publish. Results are shares of the
 * core's issue slots. */
#include "counters/core_models.h"

#define EVENT(symbol, name, config) {symbol, nullptr, name, config}
#define NAMED(symbol, name) {symbol, nullptr, name, 0}
#define RULE(symbol, formula) {symbol, formula, nullptr, 0}

static const TopDownPart intel_parts[] = {{"frontend", "tma_frontend_bound", 1},
                                          {"latency", "tma_fetch_latency", 2},
                                          {"bandwidth", "tma_fetch_bandwidth", 2},
                                          {"badspec", "tma_bad_speculation", 1},
                                          {"mispredicts", "tma_branch_mispredicts", 2},
                                          {"restarts", "tma_machine_clears", 2},
                                          {"backend", "tma_backend_bound", 1},
                                          {"memory", "tma_memory_bound", 2},
                                          {"core", "tma_core_bound", 2},
                                          {"retiring", "tma_retiring", 1},
                                          {"heavy", "tma_heavy_operations", 2},
                                          {"light", "tma_light_operations", 2},
                                          {}};

static const TopDownPart amd_parts[] = {{"frontend", "frontend_bound", 1},
                                        {"latency", "frontend_bound_latency", 2},
                                        {"bandwidth", "frontend_bound_bandwidth", 2},
                                        {"badspec", "bad_speculation", 1},
                                        {"mispredicts", "bad_speculation_mispredicts", 2},
                                        {"restarts", "bad_speculation_pipeline_restarts", 2},
                                        {"backend", "backend_bound", 1},
                                        {"memory", "backend_bound_memory", 2},
                                        {"core", "backend_bound_cpu", 2},
                                        {"smt", "smt_contention", 1},
                                        {"retiring", "retiring", 1},
                                        {"heavy", "retiring_microcode", 2},
                                        {"light", "retiring_fastpath", 2},
                                        {}};

static const TopDownPart arm_parts[] = {{"frontend", "frontend_bound", 1},
                                        {"frontend_memory", "frontend_mem_bound", 2},
                                        {"frontend_core", "frontend_core_bound", 2},
                                        {"badspec", "bad_speculation", 1},
                                        {"backend", "backend_bound", 1},
                                        {"memory", "backend_mem_bound", 2},
                                        {"core", "backend_core_bound", 2},
                                        {"retiring", "retiring", 1},
                                        {}};

static const TopDownPart stall_parts[] = {
    {"frontend", "frontend_stalled_cycles", 1}, {"backend", "backend_stalled_cycles", 1}, {}};

static const Definition x86_remainders[] = {RULE("bandwidth", "frontend - latency"),
                                            RULE("restarts", "badspec - mispredicts"),
                                            RULE("core", "backend - memory"),
                                            RULE("light", "retiring - heavy"),
                                            {}};

static const Definition skylake[] = {
    EVENT("CYCLES", "cpu_clk_unhalted.thread_p", 0x3c),
    EVENT("INST", "inst_retired.any_p", 0xc0),
    EVENT("UNDELIVERED", "idq_uops_not_delivered.core", 0x19c),
    EVENT("ISSUED", "uops_issued.any", 0x10e),
    EVENT("RETIRED", "uops_retired.retire_slots", 0x2c2),
    EVENT("RECOVERY", "int_misc.recovery_cycles", 0x10d),
    EVENT("EMPTY", "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x400019c),
    EVENT("MISP", "br_misp_retired.all_branches", 0xc5),
    EVENT("CLEARS", "machine_clears.count", 0x10401c3),
    EVENT("MEMSTALL", "cycle_activity.stalls_mem_any", 0x140014a3),
    EVENT("STALL", "cycle_activity.stalls_total", 0x40004a3),
    EVENT("STOREFULL", "exe_activity.bound_on_stores", 0x40a6),
    EVENT("P1", "exe_activity.1_ports_util", 0x2a6),
    EVENT("P2", "exe_activity.2_ports_util", 0x4a6),
    EVENT("FUSED", "uops_retired.macro_fused", 0x4c2),
    RULE("S", "4 * CYCLES"),
    RULE("frontend", "UNDELIVERED / S"),
    RULE("badspec", "(ISSUED + 4 * RECOVERY - RETIRED) / S"),
    RULE("retiring", "RETIRED / S"),
    RULE("backend", "1 - frontend - badspec - retiring"),
    RULE("latency", "4 * EMPTY / S"),
    RULE("mispredicts", "badspec * MISP / (MISP + CLEARS)"),
    RULE("memory", "backend * (MEMSTALL + STOREFULL) / (STALL + P1 + retiring * P2 + STOREFULL)"),
    RULE("heavy", "(RETIRED + FUSED - INST) / S"),
    {}};

static const Definition skylake_whole_cores[] = {
    EVENT("CYCLES_ANY", "cpu_clk_unhalted.thread_p_any", 0x20003c),
    EVENT("RECOVERY_ANY", "int_misc.recovery_cycles_any", 0x20010d),
    RULE("S", "4 * CYCLES_ANY / 2"),
    RULE("RECOVERY", "RECOVERY_ANY / 2"),
    {}};

static const Definition skylake_one_thread[] = {
    EVENT("ALONE", "cpu_clk_unhalted.one_thread_active", 0x23c),
    EVENT("REFERENCE", "cpu_clk_unhalted.ref_xclk", 0x13c),
    RULE("S", "4 * CYCLES / 2 * (1 + ALONE / REFERENCE)"),
    {}};

/* Since Ice Lake the core keeps these itself. E-cores give the names to ordinary events. */
static const Definition intel_metrics[] = {NAMED("S", "slots"),
                                           NAMED("RET", "topdown-retiring"),
                                           NAMED("BAD", "topdown-bad-spec"),
                                           NAMED("FE", "topdown-fe-bound"),
                                           NAMED("BE", "topdown-be-bound"),
                                           RULE("T", "RET + BAD + FE + BE"),
                                           RULE("frontend", "FE / T"),
                                           RULE("badspec", "BAD / T"),
                                           RULE("backend", "BE / T"),
                                           RULE("retiring", "RET / T"),
                                           {}};

static const Definition intel_level_2[] = {NAMED("HEAVY", "topdown-heavy-ops"),
                                           NAMED("BRANCH", "topdown-br-mispredict"),
                                           NAMED("FETCH", "topdown-fetch-lat"),
                                           NAMED("MEM", "topdown-mem-bound"),
                                           RULE("latency", "FETCH / T"),
                                           RULE("mispredicts", "BRANCH / T"),
                                           RULE("memory", "MEM / T"),
                                           RULE("heavy", "HEAVY / T"),
                                           {}};

static const Definition ice_lake[] = {
    EVENT("DROP", "int_misc.uop_dropping", 0x100d),
    EVENT("NCLEAR", "int_misc.clears_count", 0x104010d),
    EVENT("EMPTY", "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x500019c),
    EVENT("STOREFULL", "exe_activity.bound_on_stores", 0x20040a6),
    EVENT("RETIRED", "uops_retired.slots", 0x2c2),
    EVENT("MS", "idq.ms_uops", 0x3079),
    EVENT("MITE", "idq.mite_uops", 0x479),
    EVENT("DEC0", "uops_decoded.dec0", 0x156),
    EVENT("DEC0C1", "uops_decoded.dec0_cmask1", 0x1000156),
    RULE("frontend", "FE / T - DROP / S"),
    RULE("backend", "BE / T + 5 * NCLEAR / S"),
    RULE("badspec", "1 - frontend - backend - retiring"),
    RULE("latency", "(5 * EMPTY - DROP) / S"),
    RULE("heavy", "RETIRED / ISSUED * MS / S + retiring * (DEC0 - DEC0C1) / MITE"),
    {}};

static const Definition golden_cove[] = {EVENT("DROP", "int_misc.uop_dropping", 0x10ad),
                                         RULE("frontend", "FE / T - DROP / S"),
                                         RULE("badspec", "1 - frontend - backend - retiring"),
                                         RULE("latency", "FETCH / T - DROP / S"),
                                         {}};

static const Definition gracemont[] = {
    EVENT("CYCLES", "cpu_clk_unhalted.core_p", 0x3c), RULE("T", "5 * CYCLES"), {}};

static const Definition zen[] = {
    EVENT("CYCLES", "ls_not_halted_cyc", 0x76),
    EVENT("NOFE", "de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0),
    EVENT("NOBE", "de_no_dispatch_per_slot.backend_stalls", 0x100001ea0),
    EVENT("NOSMT", "de_no_dispatch_per_slot.smt_contention", 0x1000060a0),
    EVENT("DISP", "de_src_op_disp.all", 0x7aa),
    EVENT("RET", "ex_ret_ops", 0xc1),
    EVENT("MISP", "ex_ret_brn_misp", 0xc3),
    EVENT("WAIT", "ex_no_retire.not_complete", 0x2d6),
    EVENT("WAITLOAD", "ex_no_retire.load_not_complete", 0xa2d6),
    EVENT("UCODE", "ex_ret_ucode_ops", 0x1000000c2),
    RULE("S", "W * CYCLES"),
    RULE("frontend", "NOFE / S"),
    RULE("backend", "NOBE / S"),
    RULE("smt", "NOSMT / S"),
    RULE("retiring", "RET / S"),
    RULE("badspec", "(DISP - RET) / S"),
    RULE("latency", "W * NOFEW / S"),
    RULE("mispredicts", "badspec * MISP / (MISP + RESYNC)"),
    RULE("memory", "backend * WAITLOAD / WAIT"),
    RULE("heavy", "retiring * UCODE / RET"),
    {}};

static const Definition zen_4[] = {
    RULE("W", "6"),
    EVENT("NOFEW", "de_no_dispatch_per_slot.no_ops_from_frontend_cmask6", 0x1060001a0),
    EVENT("RESYNC", "resyncs_or_nc_redirects", 0x96),
    {}};

static const Definition zen_5[] = {
    RULE("W", "8"),
    EVENT("NOFEW", "de_no_dispatch_per_slot.no_ops_from_frontend_cmask8", 0x1080001a0),
    EVENT("RESYNC", "bp_redirects.resync", 0x19f),
    {}};

static const Definition neoverse[] = {EVENT("CYCLES", "cpu_cycles", 0x11),
                                      EVENT("MISP", "br_mis_pred", 0x10),
                                      EVENT("STALL_FE", "stall_frontend", 0x23),
                                      EVENT("STALL_BE", "stall_backend", 0x24),
                                      EVENT("SLOT", "stall_slot", 0x3f),
                                      EVENT("SLOT_FE", "stall_slot_frontend", 0x3e),
                                      EVENT("SLOT_BE", "stall_slot_backend", 0x3d),
                                      EVENT("RETIRED", "op_retired", 0x3a),
                                      EVENT("SPEC", "op_spec", 0x3b),
                                      RULE("EXCESS", "0"),
                                      RULE("S", "W * CYCLES"),
                                      RULE("busy", "1 - (SLOT - EXCESS) / S"),
                                      RULE("frontend", "(SLOT_FE - EXCESS) / S - MISP / CYCLES"),
                                      RULE("backend", "SLOT_BE / S - 3 * MISP / CYCLES"),
                                      RULE("retiring", "busy * RETIRED / SPEC"),
                                      RULE("badspec", "busy - retiring + 4 * MISP / CYCLES"),
                                      {}};

static const Definition five_wide[] = {RULE("W", "5"), {}};
static const Definition eight_wide[] = {RULE("W", "8"), {}};
static const Definition ten_wide[] = {RULE("W", "10"), {}};

static const Definition neoverse_n1[] = {
    RULE("frontend", "STALL_FE / CYCLES"), RULE("backend", "STALL_BE / CYCLES"), {}};

/* Before r0p3 it counts one stalled slot too many in each cycle. */
static const Definition early_neoverse_n2[] = {RULE("EXCESS", "CYCLES"), {}};

static const Definition neoverse_v1[] = {
    RULE("frontend", "SLOT_FE / S - 4 * MISP / CYCLES"), RULE("backend", "SLOT_BE / S"), {}};

static const Definition neoverse_3[] = {EVENT("FLUSH", "stall_frontend_flush", 0x8162),
                                        EVENT("FE_MEM", "stall_frontend_membound", 0x8158),
                                        EVENT("FE_CORE", "stall_frontend_cpubound", 0x8160),
                                        EVENT("BE_MEM", "stall_backend_membound", 0x8164),
                                        EVENT("BE_CORE", "stall_backend_cpubound", 0x816a),
                                        RULE("frontend", "SLOT_FE / S - FLUSH / CYCLES"),
                                        RULE("backend", "SLOT_BE / S"),
                                        RULE("badspec", "busy - retiring + FLUSH / CYCLES"),
                                        RULE("frontend_memory", "frontend * FE_MEM / STALL_FE"),
                                        RULE("frontend_core", "frontend * FE_CORE / STALL_FE"),
                                        RULE("memory", "backend * BE_MEM / STALL_BE"),
                                        RULE("core", "backend * BE_CORE / STALL_BE"),
                                        {}};

static const Definition generic_stalls[] = {NAMED("CYCLES", "cycles"),
                                            NAMED("FE", "stalled-cycles-frontend"),
                                            NAMED("BE", "stalled-cycles-backend"),
                                            RULE("frontend", "FE / CYCLES"),
                                            RULE("backend", "BE / CYCLES"),
                                            {}};

#define SKYLAKE "Intel Skylake", "intel-06-@(4e|5e|8e|9e|a5|a6|55)", .parts = intel_parts
#define HAS_METRICS .needs_file = "events/topdown-retiring", .parts = intel_parts
#define ALDER_LAKE "97|9a|b7|ba|bf"

const CoreModel core_models[] = {
    {SKYLAKE, .sharing = SMT_WHOLE_CORES,
     .definitions = {skylake_whole_cores, skylake, x86_remainders}},
    {SKYLAKE, .sharing = SMT_ONE_THREAD,
     .definitions = {skylake_one_thread, skylake, x86_remainders}},
    {SKYLAKE, .definitions = {skylake, x86_remainders}},
    {"Intel Ice Lake", "intel-06-@(7d|7e|8c|8d|a7|6a|6c)", HAS_METRICS,
     .definitions = {ice_lake, intel_metrics, skylake, x86_remainders}},
    {"Intel E-core", "intel-06-@(" ALDER_LAKE ")", "cpu_atom", HAS_METRICS,
     .definitions = {gracemont, intel_metrics}},
    {"Intel E-core", "intel-*", "cpu_atom", HAS_METRICS, .definitions = {intel_metrics}},
    {"Intel Golden Cove or Redwood Cove", "intel-06-@(8f|cf|ad|ae|aa|ac|b5|" ALDER_LAKE ")",
     HAS_METRICS, .definitions = {golden_cove, intel_metrics, intel_level_2, x86_remainders}},
    {"Intel Lunar Lake P-core", "intel-06-bd", HAS_METRICS,
     .definitions = {intel_metrics, intel_level_2, x86_remainders}},
    {"AMD Zen 4", "amd-19-[!0245]?", .parts = amd_parts,
     .definitions = {zen_4, zen, x86_remainders}},
    {"AMD Zen 5", "amd-1a-*", .parts = amd_parts, .definitions = {zen_5, zen, x86_remainders}},
    {"Arm Neoverse N1", "arm-41-d0c-*", .parts = stall_parts,
     .definitions = {neoverse_n1, neoverse}},
    {"Arm Neoverse N2", "arm-41-d49-r0p[012]", .parts = arm_parts,
     .definitions = {early_neoverse_n2, five_wide, neoverse}},
    {"Arm Neoverse N2", "arm-41-d49-*", .parts = arm_parts, .definitions = {five_wide, neoverse}},
    {"Arm Neoverse V1", "arm-41-d40-*", .parts = arm_parts,
     .definitions = {neoverse_v1, eight_wide, neoverse}},
    {"Arm Neoverse V2", "arm-41-d4f-*", .parts = arm_parts, .definitions = {eight_wide, neoverse}},
    {"Arm Neoverse N3", "arm-41-d8e-*", .parts = arm_parts,
     .definitions = {neoverse_3, five_wide, neoverse}},
    {"Arm Neoverse V3", "arm-41-d84-*", .parts = arm_parts,
     .definitions = {neoverse_3, ten_wide, neoverse}},
    {"the core's own metrics", "*", .needs_file = "events/topdown-mem-bound", .parts = intel_parts,
     .definitions = {intel_metrics, intel_level_2, x86_remainders}, .is_fallback = true},
    {"the core's own metrics", "*", HAS_METRICS, .definitions = {intel_metrics},
     .is_fallback = true},
    {"stalled cycles", "*", .parts = stall_parts, .definitions = {generic_stalls},
     .is_fallback = true},
};
