#include "probing/values.h"

#include "base/clock.h"
#include "kernel/cgroup.h"
#include "lang/syntax.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <jansson.h>
#include <pwd.h>

enum { DEEPEST_VALUE = 64, MOST_PARTS_SHOWN = 1 << 17 };

void value_append_untrusted(Buffer *text, const void *bytes, size_t size)
{
    const uint8_t *at = bytes, *end = at + size;
    while (at < end) {
        size_t plain = 0, odd = 0;
        while (at + plain < end &&
               ((at[plain] >= ' ' && at[plain] <= '~') || at[plain] == '\n' || at[plain] == '\t'))
            plain++;
        buffer_append(text, at, plain);
        for (at += plain; at + odd < end && at[odd] > '~';)
            odd++;
        if (odd) {
            AUTO_FREE char *raw = allocated(strndup((const char *)at, odd)),
                           *shown = text_printable(raw);
            buffer_append_string(text, shown);
            at += odd;
        } else if (at < end) {
            buffer_format(text, "\\x%02x", *at++);
        }
    }
}

void value_append_json_string(Buffer *text, Bytes string)
{
    json_t *value = json_stringn(string.size ? (const char *)string.data : "", string.size);
    if (!value) { /* The script itself wrote bytes that are not UTF-8. */
        AUTO_VECTOR Buffer mended = {};
        value_append_untrusted(&mended, string.data, string.size);
        value = json_string(buffer_string(&mended));
    }
    AUTO_FREE char *quoted = json_dumps(value, JSON_ENCODE_ANY);
    buffer_append_string(text, quoted);
    json_decref(value);
}

void value_append_time(Buffer *text, const char *format, uint64_t boottime_ns)
{
    static uint64_t boot_ns, measured_ns;
    uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    if (now_ns - measured_ns > NS_PER_SECOND) { /* Seldom, so that close times keep their order. */
        boot_ns = clock_ns(CLOCK_REALTIME) - now_ns;
        measured_ns = now_ns;
    }
    struct timespec time = timespec_of(boot_ns + boottime_ns);
    AUTO_VECTOR Buffer pattern = {};
    for (; *format; format++) {
        if (string_starts_with(format, "%f"))
            buffer_format(&pattern, "%06ld", time.tv_nsec / 1000);
        else
            buffer_append(&pattern, format, *format == '%' && format[1] ? 2 : 1);
        format += *format == '%' && format[1];
    }
    size_t room = 64 * (pattern.count + 1);
    text->count += strftime((char *)vector_reserve(text, room), room, buffer_string(&pattern),
                            localtime_r(&time.tv_sec, &(struct tm){}));
}

/* `conversion` is printf's r, R or H. */
static void append_bytes(Buffer *text, const Type *type, const uint8_t *data, char conversion)
{
    for (uint64_t i = 0; i < MIN(word_at(data), type->size - WORD); i++) {
        uint8_t byte = data[WORD + i];
        if (conversion == 'H')
            buffer_format(text, "%s%02x", i ? " " : "", byte);
        else if (conversion == 'r' && byte >= ' ' && byte <= '~')
            vector_push(text, byte);
        else
            buffer_format(text, "\\x%02x", byte);
    }
}

static uint64_t integer_at(const Type *type, const uint8_t *data, const Field *bits)
{
    unsigned first = bits ? bits->first_bit : 0, count = bits ? bits->bit_count : type->size * 8;
    uint64_t word = 0;
    memcpy(&word, data, MIN((first + count + 7) / 8, WORD));
    word = word >> first << (64 - count);
    return type->is_signed ? (uint64_t)((int64_t)word >> (64 - count)) : word >> (64 - count);
}

static void append_integer(Buffer *text, uint64_t value, bool is_signed)
{
    bool is_negative = is_signed && (int64_t)value < 0;
    if (is_negative)
        vector_push(text, '-');
    buffer_append_decimal(text, is_negative ? -value : value);
}

static void append_user(Buffer *text, uid_t uid)
{
    const struct passwd *entry = getpwuid(uid);
    if (entry)
        value_append_untrusted(text, entry->pw_name, strlen(entry->pw_name));
    else
        buffer_append_decimal(text, uid);
}

static void append_cgroup(Buffer *text, uint64_t id)
{
    AUTO_FREE char *path = cgroup_with_id(id);
    buffer_append_string(text, path ? "unified:" : "");
    value_append_untrusted(text, path, path ? strlen(path) : 0);
}

/* Whatever JSON has as a string. */
static void append_as_text(Frames *frames, Buffer *text, const Type *type, const uint8_t *data,
                           Manner manner)
{
    char address[INET6_ADDRSTRLEN];
    switch (type->kind) {
    case TYPE_KERNEL_STACK:
    case TYPE_USER_STACK:
        frames_append_stack(frames, type, word_at(data), manner == AS_KEY ? 4 : 8, text);
        break;
    case TYPE_KERNEL_SYMBOL:
    case TYPE_USER_SYMBOL:
        frames_append_symbol(frames, type, word_at(data), text);
        break;
    case TYPE_TIME:
        value_append_time(text, type->name, word_at(data));
        break;
    case TYPE_USER_NAME:
        append_user(text, (uid_t)word_at(data));
        break;
    case TYPE_ERROR_TEXT:
        buffer_append_string(text, strerror((int)word_at(data)));
        break;
    case TYPE_CGROUP_PATH:
        append_cgroup(text, word_at(data));
        break;
    case TYPE_BUFFER:
        append_bytes(text, type, data, 'r');
        break;
    case TYPE_IP_ADDRESS:
        if (inet_ntop(word_at(data) == AF_INET6 ? AF_INET6 : AF_INET, data + WORD, address,
                      sizeof address))
            buffer_append_string(text, address);
        break;
    case TYPE_MAC_ADDRESS:
        for (uint32_t i = 0; i < type->size; i++)
            buffer_format(text, "%s%02X", i ? ":" : "", data[i]);
        break;
    default:
        if (manner == AS_WRITTEN)
            buffer_append(text, data, strnlen((const char *)data, type->size));
        else
            value_append_untrusted(text, data, strnlen((const char *)data, type->size));
    }
}

/* One value on its way out. Unions can hold any number of parts, and a file's types even
 * themselves. */
typedef struct Printer {
    Frames *frames;
    Buffer *text;
    Manner manner;
    size_t parts;
} Printer;

static void append_value(Printer *printer, const Type *type, const uint8_t *data, unsigned depth);

/* Those of a nameless member count as the record's own. Gives how many there have been. */
static size_t append_fields(Printer *printer, const Type *record, const uint8_t *data,
                            unsigned depth, size_t count)
{
    Buffer *text = printer->text;
    Manner manner = printer->manner;
    list_each(field, record->fields) {
        if (depth > DEEPEST_VALUE || ++printer->parts > MOST_PARTS_SHOWN)
            break;
        type_complete(field->type);
        uint64_t size =
            field->bit_count ? (field->first_bit + field->bit_count + 7U) / 8 : field->type->size;
        if (field->offset + size > record->size)
            continue;
        if (!*field->name) {
            count = append_fields(printer, field->type, data + field->offset, depth + 1, count);
            continue;
        }
        buffer_append_string(text, count++ ? ", " : "");
        AUTO_FREE char *name = text_printable(field->name);
        if (manner == AS_JSON)
            value_append_json_string(text, (Bytes){(const uint8_t *)name, strlen(name)});
        BUFFER_PUT(text, manner == AS_JSON ? "" : ".", manner == AS_JSON ? "" : name,
                   manner == AS_JSON ? ": " : " = ");
        if (field->bit_count)
            append_integer(text, integer_at(field->type, data + field->offset, field),
                           field->type->is_signed);
        else
            append_value(printer, field->type, data + field->offset, depth + 1);
    }
    return count;
}

static void append_value(Printer *printer, const Type *type, const uint8_t *data, unsigned depth)
{
    Buffer *text = printer->text;
    Manner manner = printer->manner;
    bool is_json = manner == AS_JSON;
    if (type->is_boolean) {
        buffer_append_string(text, *data ? "true" : "false");
    } else if (type->kind == TYPE_POINTER && manner == AS_KEY) {
        buffer_format(text, "0x%" PRIx64, word_at(data));
    } else if (type_is_number(type)) {
        append_integer(text, integer_at(type, data, nullptr), type->is_signed);
    } else if (type->kind == TYPE_TUPLE) {
        vector_push(text, is_json ? '[' : '(');
        list_each(member, type->fields) {
            append_value(printer, member->type, data + member->offset, depth);
            buffer_append_string(text, !member->next ? "" : is_json ? "," : ", ");
        }
        vector_push(text, is_json ? ']' : ')');
    } else if (type->kind == TYPE_ARRAY && !type->element->is_character) {
        vector_push(text, '[');
        for (uint32_t i = 0;
             i < type->count && type->element->size && ++printer->parts <= MOST_PARTS_SHOWN; i++) {
            buffer_append_string(text, i ? "," : "");
            append_value(printer, type->element, data + i * type->element->size, depth + 1);
        }
        vector_push(text, ']');
    } else if (type->kind == TYPE_RECORD) {
        buffer_append_string(text, "{ ");
        append_fields(printer, type, data, depth, 0);
        buffer_append_string(text, " }");
    } else if (is_json) {
        AUTO_VECTOR Buffer plain = {};
        append_as_text(printer->frames, &plain, type, data, AS_VALUE);
        value_append_json_string(text, buffer_bytes(&plain));
    } else {
        append_as_text(printer->frames, text, type, data, manner);
    }
}

void value_append(Frames *frames, Buffer *text, const Type *type, const uint8_t *data,
                  Manner manner)
{
    append_value(&(Printer){frames, text, manner, 0}, type, data, 0);
}

/* Cuts and pads what was appended from `start` on. */
static void fit(Buffer *text, size_t start, const FormatPiece *piece)
{
    if (piece->precision >= 0 && text->count - start > (size_t)piece->precision) {
        size_t end = start + (size_t)piece->precision;
        while (end > start && (text->items[end] & 0xc0) == 0x80) /* not within a character */
            end--;
        text->count = end;
    }
    size_t length = text->count - start, width = (size_t)abs(piece->width);
    if (length >= width)
        return;
    size_t padding = width - length;
    vector_cover(text, text->count + padding - 1);
    if (piece->width > 0)
        memmove(text->items + start + padding, text->items + start, length);
    memset(text->items + (piece->width > 0 ? start : start + length), ' ', padding);
}

static void append_number(Buffer *text, const FormatPiece *piece, uint64_t word)
{
    bool is_signed = piece->conversion == 'd' || piece->conversion == 'i';
    uint64_t value =
        integer_at(type_integer(piece->size, is_signed), (const uint8_t *)&word, nullptr);
    size_t start = text->count;
    if (piece->conversion == 'c') {
        if ((uint8_t)word)
            value_append_untrusted(text, &word, 1);
    } else if (piece->conversion == 'p') {
        buffer_format(text, "%p", (void *)word);
    } else if ((is_signed || piece->conversion == 'u') &&
               !piece->flags[strspn(piece->flags, "-123456789")]) {
        append_integer(text, value, is_signed);
    } else {
        char format[32];
        snprintf(format, sizeof format, "%%%.24sj%c", piece->flags, piece->conversion);
        buffer_format(text, format, value);
        return;
    }
    fit(text, start, piece);
}

void value_append_formatted(Frames *frames, Buffer *text, const FormatPiece *format,
                            const Type *payload, const uint8_t *data)
{
    const Field *member = payload->fields;
    list_each(piece, format) {
        buffer_append_string(text, piece->text);
        if (!piece->conversion)
            continue;
        size_t start = text->count;
        const uint8_t *value = data + member->offset;
        if (piece->conversion != 's' && type_is_number(member->type)) {
            append_number(text, piece, word_at(value));
        } else {
            if (piece->conversion == 's')
                value_append(frames, text, member->type, value,
                             piece->is_trusted ? AS_WRITTEN : AS_VALUE);
            else
                append_bytes(text, member->type, value, piece->conversion);
            fit(text, start, piece);
        }
        member = member->next;
    }
}
