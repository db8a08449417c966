#include "base/output_file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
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

static void give_to_invoking_user(int descriptor)
{
    const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
    uint64_t uid, gid;
    if (geteuid() == 0 && user && group && text_parse_number(user, &uid) &&
        text_parse_number(group, &gid))
        (void)!fchown(descriptor, (uid_t)uid, (gid_t)gid); /* Some file systems have no owners. */
}

static int create_temporary(OutputFile *file, mode_t mode)
{
    char *name = string_format("%s.XXXXXX", file->path);
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor < 0) {
        free(name);
        return -1;
    }
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, mode & ~mask);
    give_to_invoking_user(descriptor);
    file->temporary = name;
    return descriptor;
}

static int open_destination(OutputFile *file, mode_t mode)
{
    struct stat status;
    bool exists = stat(file->path, &status) == 0;
    file->is_standard_output =
        string_equals(file->path, "-") || (exists && is_open_as(STDOUT_FILENO, &status));
    if (file->is_standard_output)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (!exists)
        return create_temporary(file, mode);
    if (is_open_as(STDERR_FILENO, &status))
        return fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    return access(file->path, W_OK) == 0 ? create_temporary(file, mode) : -1;
}

Error *output_file_open(OutputFile *file, const char *path, mode_t mode)
{
    *file = (OutputFile){.path = path};
    int descriptor = open_destination(file, mode);
    if (descriptor < 0)
        return error_advise(cannot_write(file, errno), "Name another place with -o.");
    file->stream = fdopen(descriptor, "w");
    return file->stream ? NULL : cannot_write(file, errno);
}

Error *output_file_publish(OutputFile *file, bool keep_previous)
{
    if (!file->temporary)
        return NULL;
    AUTO_FREE char *previous = string_format("%s.old", file->path);
    if (keep_previous && rename(file->path, previous) != 0 && errno != ENOENT)
        return error_system(errno, "cannot move %s to %s", file->path, previous);
    if (rename(file->temporary, file->path) != 0)
        return cannot_write(file, errno);
    free(file->temporary);
    file->temporary = NULL;
    return NULL;
}

Error *output_file_flush(OutputFile *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return cannot_write(file, errno);
    return NULL;
}

void output_file_close(OutputFile *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    *file = (OutputFile){0};
}

bool output_file_would_replace(const char *output, int input)
{
    struct stat written, read;
    return stat(output, &written) == 0 && fstat(input, &read) == 0 && S_ISREG(written.st_mode) &&
           written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}
