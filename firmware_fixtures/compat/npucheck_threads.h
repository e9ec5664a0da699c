/* Threads that take turns, behind the Zephyr stand-ins. The others run only while the main one
 * waits, as if it had the highest priority. Time is counted, not measured: a millisecond passes
 * each time that the main thread gives them a turn, so every run goes the same way. */
#ifndef NPUCHECK_THREADS_H
#define NPUCHECK_THREADS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* On top of the stack that a thread asks for: for its registers, interrupts and logging. */
#define NPUCHECK_THREAD_EXTRA 2048

struct npucheck_thread {
    void (*entry)(void *, void *, void *);
    void *arguments[3];
    void *memory; /* aligned to 16, like its size */
    size_t memory_size;
    struct npucheck_thread *next;
    bool has_started;
};

#ifdef __cplusplus
extern "C" {
#endif

/* NULL in the main thread. */
extern struct npucheck_thread *npucheck_this_thread;
extern int64_t npucheck_thread_ms;

void npucheck_thread_add(struct npucheck_thread *thread);

/* Let the other threads run for so long. False, at once, if there are none. */
bool npucheck_thread_sleep(int64_t milliseconds);

#ifdef __cplusplus
}
#endif

#endif
