/* The handshake, the crash report and the side effects of a call, as lines of key=value. */
#include <errno.h>
#include <string.h>

#include "agent.h"

#define PROTOCOL 3
#define LONGEST_QUOTE 200

#define ERRNO(name) {#name ":", name}

/* The numbers differ between C libraries, so the host learns them from us. */
static const struct {
    const char *label;
    int number;
} errnos[] = {
    ERRNO(EPERM),  ERRNO(ENOENT), ERRNO(EIO),       ERRNO(EAGAIN),   ERRNO(ENOMEM),
    ERRNO(EACCES), ERRNO(EFAULT), ERRNO(EBUSY),     ERRNO(ENODEV),   ERRNO(EINVAL),
    ERRNO(ENOSPC), ERRNO(ERANGE), ERRNO(ENOSYS),    ERRNO(ENOTSUP),  ERRNO(EALREADY),
    ERRNO(E2BIG),  ERRNO(EDOM),   ERRNO(ETIMEDOUT), ERRNO(EMSGSIZE), ERRNO(EOVERFLOW),
    ERRNO(ECANCELED), ERRNO(EINPROGRESS),
};

static char *put(char *next, const volatile char *text)
{
    while (*text) {
        *next++ = *text++;
    }
    return next;
}

/* Text that we did not write: bounded, and kept to one line. */
static char *put_quote(char *next, const char *key, const char *text)
{
    next = put(next, key);
    for (int i = 0; text && text[i] && i < LONGEST_QUOTE; i++) {
        *next++ = text[i] == '\n' ? ' ' : text[i];
    }
    return next;
}

static char *put_number(char *next, const char *key, uintptr_t number)
{
    uintptr_t unit = 1;

    next = put(next, key);
    while (number / unit >= 10) {
        unit *= 10;
    }
    for (; unit != 0; unit /= 10) {
        *next++ = (char)('0' + number / unit % 10);
    }
    return next;
}

size_t npucheck_describe_agent(char *text, size_t frame_size, size_t arena_size)
{
    const struct npucheck_port *port = npucheck_the_port();
    char *next = put_number(text, "protocol=", PROTOCOL);

    next = put(next, npucheck_identity());
    next = put_quote(next, "\nport=", port->name);
    next = put_quote(next, "\ncost=", port->cost_unit);
    next = port->hertz ? put_number(next, "\nhertz=", port->hertz()) : next;
    next = put_number(next, "\nframe=", frame_size);
    next = put_number(next, "\narena=", arena_size);
    next = put_number(next, "\nreadable=", port->readable_size);
    next = put(put(next, "\nregisters="), npucheck_registers);
    next = port->unsanitized ? put(put(next, "\nunsanitized="), port->unsanitized) : next;
    next = put(next, "\nfeatures=");
    next = put(next, port->reboot ? "reboot " : "");
    next = put(next, port->fenced ? "fence " : "");
    next = put(next, port->poison ? "sanitizer " : "");
    next = put(next, port->unsanitized ? "undefined " : "");
    next = put(next, port->protect && port->fenced ? "read-only " : "");
    next = put(next, port->spoil_stack ? "interrupts " : "");
    next = put(next, port->heap_used ? "heap " : "");
    next = put(next, port->timer_start ? "timer " : "");
    next = put(next, port->timer_is_exact ? "exact-timer " : "");
    next = put(next, "\nerrno=");
    for (size_t i = 0; i < sizeof errnos / sizeof *errnos; i++) {
        next = put(put_number(next, errnos[i].label, (uintptr_t)errnos[i].number), " ");
    }
    return (size_t)(next - text);
}

static char *put_signed(char *next, const char *key, uintptr_t difference)
{
    const bool is_negative = (intptr_t)difference < 0;

    return put_number(put(next, key), is_negative ? "-" : "", is_negative ? -difference : difference);
}

/* Where an address lies from the start of each buffer, and which of them it is plainly at. */
static char *put_stray(char *next, uintptr_t address)
{
    size_t count;
    const struct npucheck_place *places = npucheck_call_places(&count);
    const int buffer = npucheck_place_beside(places, count, address);

    next = put(next, "\noffsets=");
    for (size_t i = 0; i < count; i++) {
        next = put_signed(next, " ", address - (uintptr_t)places[i].data);
    }
    next = put(next, "\nsizes=");
    for (size_t i = 0; i < count; i++) {
        next = put_number(next, " ", places[i].size);
    }
    next = buffer >= 0 ? put_number(next, "\nbuffer=", (uintptr_t)buffer) : next;
    return npucheck_is_a_struct(address) ? put(next, "\nstruct=1") : next;
}

size_t npucheck_describe_effects(char *text, uintptr_t damage, const char *undefined)
{
    char *next = damage ? put_stray(text, damage) : text;

    if (npucheck_spoiled_register()) {
        next = put_number(next, "\nregister=", npucheck_spoiled_register());
    }
    next = undefined ? put_quote(next, "\nundefined=", undefined) : next;
    return (size_t)(next - text);
}

/* A Cortex-M does not say whether it was reading or writing, but its instruction does. */
static enum npucheck_access access_of(const struct npucheck_crash *crash)
{
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
    enum { DATA_ACCESS_FAULT = 1 << 1 | 1 << 9 };

    if (crash->cfsr & DATA_ACCESS_FAULT && crash->trace[0]) {
        const uint16_t first = *(const uint16_t *)(crash->trace[0] & ~(uintptr_t)1);
        const bool is_wide = first >= 0xE800, has_index = first >> 12 == 5;
        const bool loads = is_wide ? first & 1 << 4 : has_index ? (first >> 9 & 7) >= 3 : first & 1 << 11;
        return loads ? NPUCHECK_READ : NPUCHECK_WRITE;
    }
#endif
    return crash->access;
}

size_t npucheck_describe_crash(char *text, const struct npucheck_crash *crash)
{
    static const char *const accesses[] = {"", "read", "write"};
    size_t count;
    const struct npucheck_place *places = npucheck_call_places(&count);
    const bool is_stray =
        npucheck_arena_has(crash->address) || strcmp(crash->kind, "memory") == 0;
    /* A write may have come before the access that was stopped, or be where that one began. */
    const uintptr_t damage = is_stray ? npucheck_places_damage(places, count) : 0;
    char *next = put_quote(text, "kind=", is_stray ? "memory" : crash->kind);

    next = put_quote(next, "\nwhat=", damage ? NULL : crash->what);
    next = put_quote(next, "\naccess=", accesses[damage ? NPUCHECK_WRITE : access_of(crash)]);
    next = put_quote(next, "\nfile=", crash->file);
    next = put_number(next, "\nline=", crash->line);
    next = put_number(next, "\naddress=", crash->address);
    next = put_number(next, "\ncfsr=", crash->cfsr);
    next = put_number(next, "\nhfsr=", crash->hfsr);
    next = put(next, "\ntrace=");
    for (int i = 0; i < NPUCHECK_TRACE_DEPTH && crash->trace[i]; i++) {
        next = put_number(next, " ", crash->trace[i]);
    }
    next = is_stray ? put_stray(next, damage ? damage : crash->address) : next;
    return (size_t)(next - text);
}
