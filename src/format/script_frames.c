#include "format/script_frames.h"

#include "format/limits.h"
#include "format/lines.h"

static BinaryKind kind_of(const char *module)
{
    const char *name = basename(module);
    if ((string_starts_with(name, "perf-") && string_ends_with(name, ".map")) ||
        (string_starts_with(name, "jitted-") && string_ends_with(name, ".so")))
        return BINARY_ANONYMOUS;
    if (!*module || string_equals(module, "[unknown]"))
        return BINARY_UNKNOWN;
    if (string_equals(module, "[vdso]"))
        return BINARY_VDSO;
    bool is_kernel = module[0] == '[' || string_starts_with(name, "vmlinux") ||
                     string_ends_with(name, ".ko") || strstr(name, ".ko.");
    return is_kernel ? BINARY_KERNEL : BINARY_FILE;
}

static LocationId locate(Profile *profile, ModuleId module, const char *name, const char *source,
                         LocationId inlined_into)
{
    const char *colon = source ? strrchr(source, ':') : nullptr;
    uint32_t line = colon ? (uint32_t)strtoul(colon + 1, nullptr, 10) : 0;
    AUTO_FREE char *file = line ? allocated(strndup(source, (size_t)(colon - source))) : nullptr;
    FunctionId function =
        intern(&profile->functions, (Function){0, profile_intern(profile, name), module});
    return intern(&profile->locations,
                  (Location){function, profile_intern(profile, file), line, inlined_into});
}

/* Java's agents write descriptors of a class and its method's parameters, and join inlined
 * methods with arrows. */
static LocationId locate_generated(Profile *profile, ModuleId module, const char *name)
{
    LocationId location = 0;
    size_t depth = 0;
    for (const char *arrow = name; arrow; name = arrow ? arrow + 2 : nullptr) {
        arrow = ++depth < MOST_INLINED ? strstr(name, "->") : nullptr;
        AUTO_FREE char *method =
            allocated(strndup(name, arrow ? (size_t)(arrow - name) : SIZE_MAX));
        bool is_java = method[0] == 'L' && strchr(method, '/') && !strchr(method, ' ');
        if (is_java)
            *strchrnul(method, '(') = '\0';
        AUTO_FREE char *shown = string_format("%s%s", method + is_java, location ? "_[i]" : "");
        location = locate(profile, module, shown, nullptr, location);
    }
    return location;
}

FrameId script_frame(Profile *profile, const ScriptFrame *frame, const char *source)
{
    BinaryKind kind = kind_of(frame->module);
    ModuleId module = text_module(profile, *frame->module ? frame->module : "[unknown]", kind);
    LocationId location = kind == BINARY_ANONYMOUS
                              ? locate_generated(profile, module, frame->symbol)
                              : locate(profile, module, frame->symbol, source, 0);
    return intern(&profile->frames, (Frame){frame->address, location, 0});
}

FrameId script_frame_inlined(Profile *profile, FrameId inner, FrameId outer)
{
    Frame frame = profile->frames.items[outer];
    Location location = profile->locations.items[profile->frames.items[inner].location];
    Function function = profile->functions.items[location.function];
    function.module = profile_function_at(profile, frame.location)->module;
    location.function = intern(&profile->functions, function);
    location.inlined_into = frame.location;
    frame.location = intern(&profile->locations, location);
    return intern(&profile->frames, frame);
}

/* The length of a name without a list of parameters that ends it, as in `a::b(int) const`. */
static size_t length_before_parameters(const char *name)
{
    const char *close = strrchr(name, ')');
    static const char *const qualifiers[] = {")",    ") const",    ") const &",       ") &",
                                             ") &&", ") volatile", ") const volatile"};
    bool ends_there = false;
    array_each(qualifier, qualifiers)
        ends_there |= close && string_equals(close, *qualifier);
    int depth = 0;
    for (const char *at = close; ends_there && at > name; at--) {
        if ((depth += (*at == ')') - (*at == '(')) != 0)
            continue;
        bool is_part_of_name =
            at[-1] == ' ' || at[-1] == '.' ||
            (at - name >= 8 && string_starts_with(at - 8, "operator") && at[1] == ')');
        return is_part_of_name ? strlen(name) : (size_t)(at - name);
    }
    return strlen(name);
}

static bool is_compiled(const Profile *profile, const Function *function)
{
    return function->symbol && profile->modules.items[function->module].kind != BINARY_ANONYMOUS;
}

/* Old versions of perf print every C++ function's parameters. Where only a few have them, as in
 * sear's own text, they are there to tell overloads apart. */
static bool has_parameters_throughout(const Profile *profile)
{
    long balance = 0;
    vector_each(function, &profile->functions) {
        const char *name = profile_string(profile, function->symbol);
        if (is_compiled(profile, function) && strstr(name, "::"))
            balance += name[length_before_parameters(name)] ? 1 : -1;
    }
    return balance >= 0;
}

void script_frames_tidy(Profile *profile)
{
    if (!has_parameters_throughout(profile))
        return;
    vector_each(function, &profile->functions) {
        if (!is_compiled(profile, function))
            continue;
        const char *symbol = profile_string(profile, function->symbol);
        AUTO_FREE char *name = allocated(strndup(symbol, length_before_parameters(symbol)));
        function->symbol = profile_intern(profile, name);
    }
}
