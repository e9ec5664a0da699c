/* The handshake and the crash report, as lines of key=value. */
#include <errno.h>

#include "agent.h"

#define PROTOCOL 1
#define LONGEST_QUOTE 200

#define NAME(name) #name " "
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

/* Volatile, so that no compiler turns the build id into instructions: it is patched after linking. */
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

    next = put(next, "\nbuild=" NPUCHECK_BUILD_ID "\napis=" NPUCHECK_APIS(NAME));
    next = put(next, "\nsymbols=" NPUCHECK_SYMBOLS);
    next = put_quote(next, "\nport=", port->name);
    next = put_quote(next, "\ncost=", port->cost_unit);
    next = port->hertz ? put_number(next, "\nhertz=", port->hertz()) : next;
    next = put_number(next, "\nframe=", frame_size);
    next = put_number(next, "\narena=", arena_size);
    next = put_number(next, "\nreadable=", port->readable_size);
    next = put(next, "\nfeatures=placement interleaving recipes ");
    next = put(next, "pieces ");
    next = put(next, port->reboot ? "reboot " : "");
    next = put(next, port->fenced ? "fence " : "");
    next = put(next, port->poison ? "sanitizer " : "");
    next = put(next, port->heap_used ? "heap " : "");
    next = put(next, port->timer_start ? "timer " : "");
    next = put(next, port->timer_is_exact ? "exact-timer " : "");
    next = put(next, "\nerrno=");
    for (size_t i = 0; i < sizeof errnos / sizeof *errnos; i++) {
        next = put(put_number(next, errnos[i].label, (uintptr_t)errnos[i].number), " ");
    }
    return (size_t)(next - text);
}

size_t npucheck_describe_crash(char *text, const struct npucheck_crash *crash)
{
    intptr_t offset = 0;
    int buffer = npucheck_call_locate(crash->address, &offset);
    char *next = put_quote(text, "kind=", crash->kind);

    next = put_quote(next, "\nwhat=", crash->what);
    next = put_quote(next, "\nfile=", crash->file);
    next = put_number(next, "\nline=", crash->line);
    next = put_number(next, "\naddress=", crash->address);
    next = put_number(next, "\ncfsr=", crash->cfsr);
    next = put_number(next, "\nhfsr=", crash->hfsr);
    next = put(next, "\ntrace=");
    for (int i = 0; i < NPUCHECK_TRACE_DEPTH && crash->trace[i]; i++) {
        next = put_number(next, " ", crash->trace[i]);
    }
    if (buffer >= 0) {
        next = put_number(next, "\nbuffer=", (uintptr_t)buffer);
        next = put_number(next, offset < 0 ? "\noffset=-" : "\noffset=",
                          (uintptr_t)(offset < 0 ? -offset : offset));
    }
    return (size_t)(next - text);
}
