#include "unit.h"

#include "capture/sieve.h"

static void count_event(void *count, const Event *)
{
    ++*(size_t *)count;
}

UNIT_TEST(the_sieve_forgets_ended_processes_and_only_those)
{
    enum { PAST_ANY_PID = 1 << 23, CHILDREN = 100000 };
    uint32_t parent = (uint32_t)getpid();
    size_t passed = 0;
    Attachment attachment = {};
    AUTO(sieve_deinit)
    Sieve sieve = {.attachment = &attachment, .sink = {count_event, &passed}};
    sieve_accept(&sieve, &(Event){EVENT_NAME, parent, parent, .name.is_exec = true});
    attachment.sees_strangers = true;
    sieve_accept(&sieve, &(Event){EVENT_EXIT, .pid = parent, .tid = parent});
    for (uint32_t child = PAST_ANY_PID; child < PAST_ANY_PID + CHILDREN; child++) {
        sieve_accept(&sieve, &(Event){EVENT_FORK, child, child, .parent.pid = parent});
        sieve_accept(&sieve, &(Event){EVENT_EXIT, .pid = child, .tid = child});
        sieve_accept(&sieve, &(Event){EVENT_SAMPLE, .pid = child, .tid = child});
    }
    assert_int_equal(passed, 2 + 3 * CHILDREN);
    assert_int_equal(sieve.introduced.count, 1 + LENGTH(sieve.exited));
}
