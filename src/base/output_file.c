#include "base/output_file.h"

#include "base/clock.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

static Error *cannot_write(const OutputFile *file, int number)
{
    return error_system(number, "cannot write %s",
                        file->is_standard_output ? "to standard output" : file->path);
}

static bool is_open_as(int descriptor, const struct stat *status)
{
    struct stat other;
    return fstat(descriptor, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

/* Under sudo, the invoking user's; otherwise -1, which is nobody's. */
static uint32_t invoking_id(const char *variable)
{
    const char *text = getenv(variable);
    uint64_t id;
    return geteuid() == 0 && text && text_parse_number(text, &id) ? (uint32_t)id : UINT32_MAX;
}

static bool is_stranger(uid_t owner)
{
    return owner != 0 && owner != geteuid() && owner != invoking_id("SUDO_UID");
}

/* It can be given a name only through /proc. */
static int create_nameless(const char *directory, mode_t mode)
{
    if (access("/proc/self/fd", F_OK) != 0)
        return -1;
    return open(*directory ? directory : ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

static int create_temporary(OutputFile *file, mode_t mode)
{
    AUTO_FREE char *directory = string_copy(file->path);
    directory[basename(file->path) - file->path] = '\0';
    uint64_t tag;
    if (getrandom(&tag, sizeof tag, GRND_NONBLOCK) != sizeof tag)
        tag = clock_ns(CLOCK_REALTIME);
    AUTO_FREE char *name = string_format("%s.sear-%016" PRIx64, directory, tag);
    int descriptor = create_nameless(directory, mode);
    file->is_nameless = descriptor >= 0;
    if (descriptor < 0)
        descriptor = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor < 0)
        return -1;
    file->temporary = string_copy(name);
    uint32_t user = invoking_id("SUDO_UID");
    if (user != UINT32_MAX) /* Some file systems have no owners. */
        (void)!fchown(descriptor, user, invoking_id("SUDO_GID"));
    return descriptor;
}

static int refusal(int number)
{
    errno = number;
    return -1;
}

static int open_destination(OutputFile *file, mode_t mode)
{
    struct stat entry, status;
    if ((file->is_standard_output = string_equals(file->path, "-")))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (lstat(file->path, &entry) != 0)
        return errno == ENOENT && *file->path ? create_temporary(file, mode) : -1;
    bool is_link = S_ISLNK(entry.st_mode);
    status = entry;
    if (is_link && stat(file->path, &status) != 0)
        return create_temporary(file, mode);
    /* Two uses of /dev/null have nothing to do with each other. */
    file->is_standard_output =
        is_open_as(STDOUT_FILENO, &status) && (!S_ISCHR(status.st_mode) || isatty(STDOUT_FILENO));
    if (file->is_standard_output || is_open_as(STDERR_FILENO, &status))
        return fcntl(file->is_standard_output ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if ((is_link || S_ISFIFO(entry.st_mode)) && is_stranger(entry.st_uid))
        return is_link ? create_temporary(file, mode) : refusal(EACCES);
    if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (is_link ? 0 : O_NOFOLLOW));
    if (!S_ISREG(status.st_mode))
        return refusal(S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
    return access(file->path, W_OK) == 0 ? create_temporary(file, mode & (status.st_mode | 0600))
                                         : -1;
}

Error *output_file_open(OutputFile *file, const char *path, mode_t mode)
{
    *file = (OutputFile){.path = path};
    int descriptor = open_destination(file, mode);
    if (descriptor < 0)
        return error_advise(cannot_write(file, errno), "Name another place with -o.");
    file->stream = fdopen(descriptor, "w");
    return file->stream ? nullptr : cannot_write(file, errno);
}

Error *output_file_publish(OutputFile *file, bool keep_previous)
{
    if (!file->temporary)
        return nullptr;
    AUTO_FREE char *own = string_format("/proc/self/fd/%d", fileno(file->stream));
    /* Only a rename can replace a file. */
    if (file->is_nameless && linkat(AT_FDCWD, own, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW))
        return cannot_write(file, errno);
    file->is_nameless = false;
    AUTO_FREE char *previous = string_format("%s.old", file->path);
    if (keep_previous && rename(file->path, previous) != 0 && errno != ENOENT)
        return error_system(errno, "cannot move %s to %s", file->path, previous);
    if (rename(file->temporary, file->path) != 0)
        return cannot_write(file, errno);
    free(file->temporary);
    file->temporary = nullptr;
    return nullptr;
}

Error *output_file_flush(OutputFile *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return cannot_write(file, errno);
    /* NFS tells of a full disk or quota only when a descriptor is closed. */
    int copy = fcntl(fileno(file->stream), F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) != 0 ? cannot_write(file, errno) : nullptr;
}

Error *output_file_flush_standard()
{
    return output_file_flush(&(OutputFile){.stream = stdout, .is_standard_output = true});
}

void output_file_close(OutputFile *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary && !file->is_nameless)
        unlink(file->temporary);
    free(file->temporary);
    *file = (OutputFile){};
}

bool output_file_would_replace(const char *output, int input)
{
    struct stat status;
    return !string_equals(output, "-") && stat(output, &status) == 0 && S_ISREG(status.st_mode) &&
           is_open_as(input, &status);
}
