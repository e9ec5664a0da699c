/* A stand-in for the little of Zephyr's kernel API that such code uses. npucheck_threads.h says how
 * its threads run. Their priorities and start delays are ignored. */
#ifndef NPUCHECK_ZEPHYR_KERNEL_H
#define NPUCHECK_ZEPHYR_KERNEL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <zephyr/sys/__assert.h>
#include <zephyr/sys/printk.h>
#include <zephyr/sys/util.h>

#include "../npucheck_threads.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In the main thread it really waits only while BUSY is being probed. */
void k_busy_wait(uint32_t microseconds);
int32_t k_msleep(int32_t milliseconds);

#ifdef __cplusplus
}
#endif

/* A cycle is a microsecond. */
#define k_uptime_get() (npucheck_thread_ms + 0)
#define k_cycle_get_32() ((uint32_t)npucheck_thread_ms * 1000u)
#define k_cyc_to_us_floor32(cycles) ((uint32_t)(cycles))
#define k_cyc_to_us_ceil32(cycles) ((uint32_t)(cycles))

typedef int64_t k_timeout_t;
#define K_NO_WAIT ((k_timeout_t)0)
#define K_FOREVER ((k_timeout_t)INT64_MAX)
#define K_MSEC(milliseconds) ((k_timeout_t)(milliseconds))

typedef struct npucheck_thread *k_tid_t;
#define K_PRIO_PREEMPT(priority) (priority)
#define K_PRIO_COOP(priority) (priority)
#define K_THREAD_DEFINE(name, stack_size, entry, first, second, third, priority, options, delay)   \
    static uint8_t name##_memory[ROUND_UP((stack_size) + NPUCHECK_THREAD_EXTRA, 16)]               \
        __aligned(16);                                                                             \
    static struct npucheck_thread name##_thread = {(void (*)(void *, void *, void *))(entry),      \
        {first, second, third}, name##_memory, sizeof name##_memory, NULL, false};                 \
    __attribute__((constructor)) static void name##_add(void)                                      \
    {                                                                                              \
        npucheck_thread_add(&name##_thread);                                                       \
    }                                                                                              \
    const k_tid_t name = &name##_thread

struct k_sem {
    volatile unsigned count;
    unsigned limit;
};
#define K_SEM_DEFINE(name, count, limit) struct k_sem name = {count, limit}

static inline int k_sem_init(struct k_sem *sem, unsigned count, unsigned limit)
{
    sem->count = count;
    sem->limit = limit;
    return 0;
}

static inline void k_sem_reset(struct k_sem *sem)
{
    sem->count = 0;
}

static inline void k_sem_give(struct k_sem *sem)
{
    sem->count = MIN(sem->count + 1, sem->limit);
    /* The main thread may be waiting for this, and then runs at once. */
    if (npucheck_this_thread) {
        npucheck_thread_sleep(1);
    }
}

static inline int k_sem_take(struct k_sem *sem, k_timeout_t timeout)
{
    k_timeout_t waited;

    for (waited = 0; sem->count == 0; waited++) {
        if (waited >= timeout) {
            return timeout ? -EAGAIN : -EBUSY;
        }
        k_msleep(1);
    }
    sem->count = sem->count - 1;
    return 0;
}

struct k_mutex {
    k_tid_t owner;
    unsigned depth;
};
#define K_MUTEX_DEFINE(name) struct k_mutex name = {NULL, 0}

static inline int k_mutex_init(struct k_mutex *mutex)
{
    mutex->depth = 0;
    return 0;
}

static inline int k_mutex_lock(struct k_mutex *mutex, k_timeout_t timeout)
{
    k_timeout_t waited;

    for (waited = 0; mutex->depth > 0 && mutex->owner != npucheck_this_thread; waited++) {
        if (waited >= timeout) {
            return timeout ? -EAGAIN : -EBUSY;
        }
        k_msleep(1);
    }
    mutex->owner = npucheck_this_thread;
    mutex->depth++;
    return 0;
}

static inline int k_mutex_unlock(struct k_mutex *mutex)
{
    if (mutex->depth == 0 || mutex->owner != npucheck_this_thread) {
        return mutex->depth ? -EPERM : -EINVAL;
    }
    mutex->depth--;
    return 0;
}

#endif
