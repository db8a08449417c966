#include "object/die_name.h"

#include "base/buffer.h"

#include <dwarf.h>

enum { MOST_HOPS = 16 };

static const char *inherited_string(Dwarf_Die *die, unsigned name)
{
    return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){}));
}

/* The entry that stands where the function was declared. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die next;
    for (int hops = 0; hops < MOST_HOPS; hops++, die = next)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
    return die;
}

/* Entries lie in tree order, so the child that holds `target` is the last one not past it. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
    Dwarf_Die child, next;
    if (dwarf_child(scope, &child) != 0)
        return false;
    while (dwarf_siblingof(&child, &next) == 0 && next.addr <= target->addr)
        child = next;
    *scope = child;
    return child.addr < target->addr;
}

static void append_scope(Buffer *text, Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    const char *name = dwarf_diename(scope);
    if (tag == DW_TAG_lexical_block)
        return;
    buffer_append_string(text, name                      ? name
                               : tag == DW_TAG_namespace ? "(anonymous namespace)"
                                                         : "{lambda}");
    buffer_append_string(text, "::");
}

static const char *qualified_name(DieNames *names, Dwarf_Die *declaration, const char *name)
{
    Dwarf_Die scope;
    if (!dwarf_diecu(declaration, &scope, nullptr, nullptr))
        return name;
    int language = dwarf_srclang(&scope);
    if (language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11 ||
        language == DW_LANG_Go)
        return name;
    AUTO_VECTOR Buffer text = {};
    for (int hops = 0; hops < MOST_HOPS && step_towards(&scope, declaration); hops++)
        append_scope(&text, &scope);
    buffer_append_string(&text, name);
    return arena_string(&names->text, buffer_string(&text), text.count);
}

const char *die_name(DieNames *names, Dwarf_Die *function)
{
    const char *name = inherited_string(function, DW_AT_linkage_name);
    name = name ? name : inherited_string(function, DW_AT_MIPS_linkage_name);
    if (name && (string_starts_with(name, "_Z") || string_starts_with(name, "_R")))
        return name;
    name = inherited_string(function, DW_AT_name);
    if (!name)
        return nullptr;
    Dwarf_Die declaration = declaration_of(*function);
    uint64_t key = (uintptr_t)declaration.addr;
    if (!map_get(&names->by_declaration, key))
        map_put_pointer(&names->by_declaration, key, qualified_name(names, &declaration, name));
    return map_get_pointer(&names->by_declaration, key);
}

void die_names_deinit(DieNames *names)
{
    map_deinit(&names->by_declaration);
    arena_deinit(&names->text);
}
