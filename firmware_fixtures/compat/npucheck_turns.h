/* The definitions for npucheck_threads.h. Only zephyr.c includes this. */
#include "npucheck_threads.h"

struct npucheck_thread *npucheck_this_thread;
int64_t npucheck_thread_ms;
static struct npucheck_thread *npucheck_threads;

static void npucheck_run_this_thread(void)
{
    const struct npucheck_thread *thread = npucheck_this_thread;

    thread->entry(thread->arguments[0], thread->arguments[1], thread->arguments[2]);
    npucheck_thread_sleep(INT64_MAX);
}

#ifdef __linux__
/* Real threads, since the sanitizers cannot follow a change of stack. Only one is ever awake. */
#include <pthread.h>

static pthread_mutex_t npucheck_turn_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t npucheck_turn_changed = PTHREAD_COND_INITIALIZER;

static void *npucheck_start_thread(void *unused)
{
    npucheck_run_this_thread();
    return unused;
}

static void npucheck_switch_to(struct npucheck_thread *next)
{
    const struct npucheck_thread *self = npucheck_this_thread;
    pthread_t started;

    pthread_mutex_lock(&npucheck_turn_lock);
    npucheck_this_thread = next;
    if (next && !next->has_started) {
        next->has_started = true;
        pthread_create(&started, NULL, npucheck_start_thread, NULL);
    }
    pthread_cond_broadcast(&npucheck_turn_changed);
    while (npucheck_this_thread != self) {
        pthread_cond_wait(&npucheck_turn_changed, &npucheck_turn_lock);
    }
    pthread_mutex_unlock(&npucheck_turn_lock);
}
#else
/* A thread's memory holds its registers at the bottom, and its stack above them. */
#include <setjmp.h>

#if defined(__riscv)
#define NPUCHECK_CALL_ON_STACK "mv sp, %0\njalr %1"
#elif defined(__arm__)
#define NPUCHECK_CALL_ON_STACK "mov sp, %0\nblx %1"
#else
#define NPUCHECK_CALL_ON_STACK ""
#define NPUCHECK_NO_THREADS
#endif

static jmp_buf *npucheck_registers_of(const struct npucheck_thread *thread)
{
    static jmp_buf of_main;

    return thread ? thread->memory : &of_main;
}

static void npucheck_switch_to(struct npucheck_thread *next)
{
#ifdef __ARM_FP
    /* newlib's setjmp does not save these, so this function has to. */
    __asm__ volatile("" : : : "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15");
#endif
    if (setjmp(*npucheck_registers_of(npucheck_this_thread)) != 0) {
        return;
    }
    npucheck_this_thread = next;
    if (!next || next->has_started) {
        longjmp(*npucheck_registers_of(next), 1);
    }
    next->has_started = true;
    __asm__ volatile(NPUCHECK_CALL_ON_STACK
                     :
                     : "r"((char *)next->memory + next->memory_size), "r"(npucheck_run_this_thread)
                     : "memory");
}
#endif

/* On any other processor, code that defines a thread does not link. */
#ifndef NPUCHECK_NO_THREADS
void npucheck_thread_add(struct npucheck_thread *thread)
{
    thread->next = npucheck_threads;
    npucheck_threads = thread;
}
#endif

bool npucheck_thread_sleep(int64_t milliseconds)
{
    const int64_t start = npucheck_thread_ms;

    while (npucheck_threads && npucheck_thread_ms - start < milliseconds) {
        npucheck_thread_ms += !npucheck_this_thread;
        npucheck_switch_to(npucheck_this_thread ? npucheck_this_thread->next : npucheck_threads);
    }
    return npucheck_threads != NULL;
}
