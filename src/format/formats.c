#include "format/formats.h"

#include "format/limits.h"

enum { RECOGNISED_PREFIX = 1 << 20 };

typedef struct Format {
    FormatRecogniser *recognise;
    FormatReader *read;
    bool is_text;
} Format;

/* The surest signs come first. */
static const Format formats[] = {
    {sear_recognise, sear_read, false},    {perf_data_recognise, perf_data_read, false},
    {pprof_recognise, pprof_read, false},  {tracer_recognise, tracer_read, true},
    {script_recognise, script_read, true}, {folded_recognise, folded_read, true},
};

static bool ends_lines_with_returns(Bytes start)
{
    return start.size && memchr(start.data, '\r', start.size - 1) &&
           !memchr(start.data, '\n', start.size);
}

static Error *refuse(Bytes start)
{
    if (!start.size)
        return error_new("it is empty");
    if (bytes_start_with(start, BYTES("\177ELF")))
        return error_advise(error_new("it is a program, not a recording"),
                            "To profile a program, put -- before it:  sear flame -- ./program");
    if (bytes_start_with(start, BYTES("\xff\xfe")) || bytes_start_with(start, BYTES("\xfe\xff")))
        return error_advise(
            error_new("line 1 starts with the mark of UTF-16, and sear reads UTF-8"),
            "To convert it:  iconv -f UTF-16 -t UTF-8");
    if (ends_lines_with_returns(start))
        return error_advise(error_new("line 1 ends in a carriage return with no line feed"),
                            "To convert it:  tr '\\r' '\\n'");
    return error_advise(
        error_new("it is not a profile that sear knows"),
        "It reads .sear, perf.data, perf script text, folded stacks, pprof, and the "
        "stacks that bpftrace and bcc print.");
}

static Error *read_recognised(Input *input, const ReadOptions *options, Profile *profile)
{
    input_skip_byte_order_mark(input);
    Bytes start = bytes_slice(input_peek(input, RECOGNISED_PREFIX), 0, RECOGNISED_PREFIX);
    bool is_text = start.size && !memchr(start.data, 0, MIN(start.size, 1024)) &&
                   !ends_lines_with_returns(start);
    array_each(format, formats)
        if ((is_text || !format->is_text) && format->recognise(start))
            return format->read(input, options, profile);
    return refuse(start);
}

Error *formats_read(Input *input, const ReadOptions *options, Profile *profile)
{
    input->profile = profile;
    Error *error = read_recognised(input, options, profile);
    if (!error && !input->failure)
        limits_check_whole(input);
    input->profile = nullptr;
    if (input->failure) {
        error_destroy(error);
        error = error_new("%s", input->failure);
        return S_ISDIR(input->status.st_mode) ? error_advise(error, DIRECTORY_ADVICE) : error;
    }
    if (!error && !profile->events.count)
        return error_new("it describes no events");
    if (error)
        return error;
    profile_sort_samples(profile);
    if (!profile->totals.duration_ns && profile->samples.count)
        profile->totals.duration_ns =
            vector_last(&profile->samples).time_ns - profile->samples.items[0].time_ns;
    return nullptr;
}
