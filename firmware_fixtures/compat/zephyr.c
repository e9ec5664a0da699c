/* The functions behind the Zephyr stand-in headers. Weak, so that the user's own win. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <zephyr/logging/log.h>

#include "npucheck_binding.h"
#include "npucheck_turns.h"

/* Out of line even with link-time optimisation, or the compiler may drop a BUSY state around it. */
__attribute__((weak, noinline)) void k_busy_wait(uint32_t microseconds)
{
    if (npucheck_this_thread) {
        npucheck_thread_sleep(microseconds / 1000);
    } else if (npucheck_waits_are_real && npucheck_the_port()->delay) {
        npucheck_the_port()->delay(microseconds);
    }
}

__attribute__((weak)) int32_t k_msleep(int32_t milliseconds)
{
    if (!npucheck_thread_sleep(milliseconds) && npucheck_the_port()->delay) {
        npucheck_the_port()->delay(1000u * (uint32_t)milliseconds);
    }
    return 0;
}

static void log_formatted(const char *before, const char *format, va_list values, const char *after)
{
    char line[160];

    strcpy(line, before);
    vsnprintf(line + strlen(before), sizeof line - strlen(before) - strlen(after), format, values);
    strcat(line, after);
    npucheck_log(line, strlen(line));
}

__attribute__((weak)) void printk(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_formatted("", format, values, "");
    va_end(values);
}

void npucheck_log_line(const char *level, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_formatted(level, format, values, "\n");
    va_end(values);
}
