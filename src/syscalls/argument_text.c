#include "syscalls/argument_text.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { FIRST_KERNEL_ERRNO = 512 };

static void append_signed(Buffer *text, int64_t value)
{
    buffer_append(text, "-", value < 0);
    buffer_append_decimal(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void append_hex(Buffer *text, uint64_t value)
{
    buffer_append(text, "0x", value ? 2 : 0);
    for (int shift = value ? (63 - __builtin_clzll(value)) & ~3 : 0; shift >= 0; shift -= 4)
        vector_push(text, (uint8_t)"0123456789abcdef"[value >> shift & 15]);
}

/* With C's escapes, so that the end of a string cannot be faked. */
static void append_escaped(Buffer *text, Bytes bytes)
{
    size_t start = text->count;
    bool is_ascii = true;
    for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size; at++) {
        is_ascii &= *at < 0x7f;
        if (*at == '"' || *at == '\\' || *at == '\n' || *at == '\t' || *at == '\r')
            buffer_format(text, "\\%c",
                          *at == '\n'   ? 'n'
                          : *at == '\t' ? 't'
                          : *at == '\r' ? 'r'
                                        : *at);
        else if (*at < ' ')
            buffer_format(text, "\\x%02x", *at);
        else
            vector_push(text, *at);
    }
    if (is_ascii)
        return;
    AUTO_FREE char *printable = text_printable(buffer_string(text) + start);
    text->count = start;
    buffer_append_string(text, printable);
}

typedef struct Copied {
    Copy head;
    Bytes bytes;
} Copied;

/* The next copy for an argument. */
static bool next_copy(Cursor *copies, size_t argument, Copied *copied)
{
    while (copies->left >= sizeof(Copy)) {
        memcpy(&copied->head, cursor_take(copies, sizeof(Copy)).data, sizeof(Copy));
        copied->bytes =
            (Bytes){cursor_take(copies, roundup(copied->head.size, 4)).data, copied->head.size};
        if (copied->head.argument == argument && copied->bytes.data)
            return true;
    }
    return false;
}

static void append_string(Buffer *text, const Copied *copied)
{
    if (copied->head.state == COPY_IS_UNREADABLE) {
        buffer_append_string(text, "<unreadable>");
        return;
    }
    vector_push(text, '"');
    append_escaped(text, copied->bytes);
    buffer_append_string(text, copied->head.state == COPY_IS_CUT ? "\"..." : "\"");
}

static void append_list(Buffer *text, Cursor copies, size_t argument)
{
    Copied copied;
    for (const char *lead = "["; next_copy(&copies, argument, &copied); lead = ", ") {
        buffer_append_string(text, lead);
        if (copied.head.state == COPY_IS_CUT && !copied.bytes.size)
            buffer_append_string(text, "...");
        else
            append_string(text, &copied);
    }
    vector_push(text, ']');
}

static void append_file_name(Buffer *text, Bytes bytes)
{
    FileName name;
    size_t head_size = offsetof(FileName, parts);
    memcpy(&name, bytes.data, MIN(bytes.size, sizeof name));
    if (name.has_no_path && (S_ISFIFO(name.mode) || S_ISSOCK(name.mode))) {
        buffer_format(text, "<%s:[%" PRIu64 "]>", S_ISFIFO(name.mode) ? "pipe" : "socket",
                      (uint64_t)name.inode);
        return;
    }
    buffer_append_string(text, name.is_cut ? "<..." : bytes.size == head_size ? "</" : "<");
    for (size_t end = bytes.size - head_size, start; end--; end = start) {
        for (start = end; start && name.parts[start - 1];)
            start--;
        buffer_append(text, "/", !name.has_no_path || end + 1 < bytes.size - head_size);
        append_escaped(text, (Bytes){(const uint8_t *)name.parts + start, end - start});
    }
    vector_push(text, '>');
}

static void append_socket_address(Buffer *text, Bytes bytes)
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {};
    memcpy(&address, bytes.data, MIN(bytes.size, sizeof address));
    sa_family_t family = address.any.ss_family;
    buffer_append_string(text, "{ .family: ");
    kind_append_named(text, kind_of_argument("", "family"), family);
    char host[INET6_ADDRSTRLEN];
    if (inet_ntop(family, family == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr,
                  host, sizeof host))
        buffer_format(text, ", port: %u, addr: %s", ntohs(address.v4.sin_port), host);
    Bytes path = bytes_slice(bytes, offsetof(struct sockaddr_un, sun_path), SIZE_MAX);
    if (family == AF_UNIX && path.size) {
        bool is_abstract = !path.data[0];
        buffer_append_string(text, is_abstract ? ", path: @" : ", path: ");
        append_string(
            text,
            &(Copied){.bytes = bytes_slice(
                          path, is_abstract,
                          is_abstract ? SIZE_MAX : strnlen((const char *)path.data, path.size))});
    }
    buffer_append_string(text, " }");
}

/* False if what it points to is not to be had. */
static bool append_contents(Buffer *text, const Kind *kind, size_t index, Cursor copies)
{
    Cursor all = copies;
    Copied copied, other;
    if (!next_copy(&copies, index, &copied))
        return false;
    if (kind->shape == SHAPE_PATH && copied.head.state == COPY_IS_UNREADABLE &&
        next_copy(&copies, index, &other))
        copied = other;
    Cursor words = cursor_over(copied.bytes);
    if (kind->shape == SHAPE_LIST) {
        append_list(text, all, index);
    } else if (copied.head.state == COPY_IS_UNREADABLE) {
        append_string(text, &copied);
    } else if (kind->shape == SHAPE_ADDRESS) {
        append_socket_address(text, copied.bytes);
    } else if (kind->shape == SHAPE_TIME) {
        buffer_format(text, "{ .tv_sec: %" PRId64, (int64_t)cursor_u64(&words));
        buffer_format(text, ", .tv_nsec: %" PRId64 " }", (int64_t)cursor_u64(&words));
    } else if (kind->shape == SHAPE_PAIR) {
        buffer_format(text, "[%u", cursor_u32(&words));
        buffer_format(text, ", %u]", cursor_u32(&words));
    } else {
        /* getcwd counts its NUL. */
        copied.bytes.size = kind->shape == SHAPE_TEXT
                                ? strnlen((const char *)copied.bytes.data, copied.bytes.size)
                                : copied.bytes.size;
        append_string(text, &copied);
    }
    return true;
}

static void append_number(Buffer *text, const Kind *kind, uint64_t value)
{
    const char *signal = kind->shape == SHAPE_SIGNAL ? sigabbrev_np((int)value) : nullptr;
    if (signal)
        buffer_append_string(text, signal);
    else if (kind->shape == SHAPE_INT || kind->shape == SHAPE_FILE || kind->shape == SHAPE_SIGNAL)
        append_signed(text, (int32_t)value);
    else if (kind->shape == SHAPE_SIZE)
        buffer_append_decimal(text, value);
    else if (kind->shape == SHAPE_OFFSET)
        append_signed(text, (int64_t)value);
    else if (kind->shape == SHAPE_MODE || kind->shape == SHAPE_NEW_MODE)
        buffer_format(text, "%#o", (uint16_t)value);
    else if (kind->shape == SHAPE_NAMED)
        kind_append_named(text, kind, (uint32_t)value);
    else if (!value && kind->copy)
        buffer_append_string(text, "NULL");
    else
        append_hex(text, value);
}

bool argument_append(Buffer *text, const Signature *signature, size_t index, const SystemCall *call,
                     Bytes copies)
{
    const Kind *kind = signature->parameters[index].kind;
    uint64_t value = call->arguments[index];
    if (kind->shape == SHAPE_NEW_MODE &&
        !(call->arguments[index - 1] & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))))
        return false;
    Copied name;
    if (kind->shape == SHAPE_FILE && (int32_t)value == AT_FDCWD)
        buffer_append_string(text, "CWD");
    else if (kind->shape == SHAPE_FILE || !kind->copy ||
             !append_contents(text, kind, index, cursor_over(copies)))
        append_number(text, kind, value);
    if (kind->shape == SHAPE_FILE &&
        next_copy(&(Cursor){copies.data, copies.size, false}, index, &name) &&
        name.bytes.size >= offsetof(FileName, parts))
        append_file_name(text, name.bytes);
    return true;
}

/* A program never sees these: its call is started again, or fails with EINTR. */
static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", nullptr,
                                       "ERESTART_RESTARTBLOCK"};

const char *errno_name(uint32_t number, char spare[16])
{
    const char *name = number - FIRST_KERNEL_ERRNO < LENGTH(restarts)
                           ? restarts[number - FIRST_KERNEL_ERRNO]
                           : strerrorname_np((int)number);
    if (!name)
        snprintf(spare, 16, "E%u", number);
    return name ? name : spare;
}

void result_append(Buffer *text, const Signature *signature, const SystemCall *call)
{
    uint32_t number = errno_of(call->result);
    const char *words = number - FIRST_KERNEL_ERRNO < LENGTH(restarts)
                            ? "Interrupted by a signal"
                            : strerrordesc_np((int)number);
    char spare[16];
    if (number)
        BUFFER_PUT(text, "-1 ", errno_name(number, spare), " (", words ? words : "Unknown error",
                   ")");
    else if (signature->result)
        append_number(text, signature->result, (uint64_t)call->result);
    else
        append_signed(text, call->result);
}
