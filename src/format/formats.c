#include "format/formats.h"

#include "format/sear_reader.h"

enum { RECOGNISED_PREFIX = 4096 };

typedef struct Format {
    bool (*recognise)(Bytes start);
    Error *(*read)(Input *input, Profile *profile);
} Format;

static const Format formats[] = {
    {sear_recognise, sear_read},
};

static Error *refuse(Bytes start)
{
    if (!start.size)
        return error_new("it is empty");
    if (bytes_start_with(start, BYTES("\177ELF")))
        return error_advise(error_new("it is a program, not a recording"),
                            "To profile a program, put -- before it:  sear flame -- ./program");
    return error_advise(error_new(bytes_start_with(start, BYTES("PERFILE2"))
                                      ? "it is a perf.data file, which sear does not read"
                                      : "it is not a sear recording"),
                        "Make one with:  sear record -- COMMAND");
}

Error *formats_read(Input *input, Profile *profile)
{
    Bytes start = input_peek(input, RECOGNISED_PREFIX);
    const Format *format = formats;
    while (format < formats + LENGTH(formats) && !format->recognise(start))
        format++;
    Error *error =
        format < formats + LENGTH(formats) ? format->read(input, profile) : refuse(start);
    if (!input->failure)
        return error;
    error_destroy(error);
    return error_new("%s", strerror(input->failure));
}
