/* Two threads that take turns: each runs until it waits. */
#include <setjmp.h>

#include <zephyr/kernel.h>

static struct k_thread main_thread, *second, *current = &main_thread;
static void (*second_entry)(void *, void *, void *);
static uint64_t *second_top;
static jmp_buf paused[2];
static bool has_started, main_is_suspended;
static int scheduler_locks;

unsigned int irq_lock(void)
{
    unsigned int key;

    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(key)::"memory");
    return key;
}

void irq_unlock(unsigned int key)
{
    __asm__ volatile("msr primask, %0" ::"r"(key) : "memory");
}

bool k_is_in_isr(void)
{
    return AT(0xE000ED04) & 0x1FF;
}

void k_sched_lock(void)
{
    __ASSERT(!k_is_in_isr(), "the scheduler is locked from an interrupt");
    scheduler_locks++;
}

void k_sched_unlock(void)
{
    scheduler_locks--;
}

void k_thread_create(k_tid_t thread, uint64_t *stack, size_t size,
                     void (*entry)(void *, void *, void *), void *a, void *b, void *c, int priority,
                     int options, k_timeout_t delay)
{
    (void)a, (void)b, (void)c, (void)priority, (void)options, (void)delay;
    second = thread;
    second->stack_info.start = (uintptr_t)stack;
    second_entry = entry;
    second_top = stack + size / 8;
}

k_tid_t k_current_get(void)
{
    return current;
}

static void give_way(void)
{
    __ASSERT(scheduler_locks == 0, "a thread waits with the scheduler locked");
    if (main_is_suspended || setjmp(paused[current == second])) {
        return;
    }
    current = current == second ? &main_thread : second;
    if (has_started) {
        longjmp(paused[current == second], 1);
    }
    has_started = true;
    __asm__ volatile("mov sp, %0\n bx %1" ::"r"(second_top), "r"(second_entry));
}

int k_sem_take(struct k_sem *semaphore, k_timeout_t timeout)
{
    while (!semaphore->is_given && timeout == K_FOREVER) {
        give_way();
        const unsigned int key = irq_lock();
        if (current == second && !semaphore->is_given) {
            __asm__ volatile("wfi");
        }
        irq_unlock(key);
    }
    semaphore->is_given = false;
    return 0;
}

/* main() never returns, so each wait for it runs out when it first sleeps. */
int k_thread_join(k_tid_t thread, k_timeout_t timeout)
{
    (void)thread, (void)timeout;
    give_way();
    return -1;
}

void k_sleep(k_timeout_t timeout)
{
    (void)timeout;
    give_way();
}

void k_thread_suspend(k_tid_t thread)
{
    main_is_suspended = thread == &main_thread;
}
