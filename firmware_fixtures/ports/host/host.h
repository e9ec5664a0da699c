#ifndef NPUCHECK_HOST_H
#define NPUCHECK_HOST_H

#include "npucheck_port.h"

/* What the watchdog sends to a call that is overdue. */
#define HOST_HANG_SIGNAL SIGXCPU

void npucheck_start_watchdog(void);

/* From now on, report signals, sanitizer errors, hangs and exits. A fault inside `fences` is a
 * stray access beside a buffer. */
void npucheck_catch_crashes(const void *fences, size_t size);
void npucheck_allow_exit(void);

#endif
