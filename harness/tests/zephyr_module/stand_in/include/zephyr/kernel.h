/* A stand-in for as much of Zephyr as the module and the test application use. */
#ifndef STAND_IN_KERNEL_H
#define STAND_IN_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AT(address) (*(volatile uint32_t *)(address))

/* An option that is off has no macro, so its name is what becomes text. */
#define TEXT_OF(value) #value
#define IS_ENABLED(option) (TEXT_OF(option)[0] == '1')
#define ARRAY_SIZE(array) (sizeof(array) / sizeof *(array))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, unit) (((value) + (unit) - 1) / (unit) * (unit))

#define DT_HAS_CHOSEN(name) 0
#define DT_CHOSEN(name) 1
#define DT_SAME_NODE(a, b) ((a) == (b))
#define DEVICE_DT_GET(node) NULL

unsigned int irq_lock(void);
void irq_unlock(unsigned int key);
bool k_is_in_isr(void);
void sys_reboot(int type);
enum { SYS_REBOOT_COLD = 1 };

/* Time, in cycles. A tick is 10 ms, as on Zephyr's QEMU boards. */
typedef uint32_t k_timeout_t;
#define sys_clock_hw_cycles_per_sec() 12000000
#define K_CYC(cycles) (cycles)
#define K_MSEC(ms) ((ms) * 12000u)
#define K_TICKS(ticks) K_MSEC(10 * (ticks))
#define K_NO_WAIT 0
#define K_FOREVER UINT32_MAX

struct k_timer {
    void (*expired)(struct k_timer *);
    uint64_t due; /* 0 if stopped */
    k_timeout_t period;
};
#define K_TIMER_DEFINE(name, function, stopped) struct k_timer name = {function, 0, 0}
void k_timer_start(struct k_timer *timer, k_timeout_t first, k_timeout_t period);
void k_timer_stop(struct k_timer *timer);
uint32_t k_cycle_get_32(void);
void k_busy_wait(uint32_t microseconds);

/* Threads: main and one more. */
struct k_thread {
    struct {
        uintptr_t start;
    } stack_info;
};
typedef struct k_thread *k_tid_t;
#define K_THREAD_STACK_DEFINE(name, size) uint64_t name[(size) / 8]
#define K_THREAD_STACK_SIZEOF(stack) sizeof(stack)
enum { K_FP_REGS = 2, K_HIGHEST_APPLICATION_THREAD_PRIO = -16 };
void k_thread_create(k_tid_t thread, uint64_t *stack, size_t size,
                     void (*entry)(void *, void *, void *), void *a, void *b, void *c, int priority,
                     int options, k_timeout_t delay);
k_tid_t k_current_get(void);
int k_thread_join(k_tid_t thread, k_timeout_t timeout);
void k_thread_suspend(k_tid_t thread);
void k_sleep(k_timeout_t timeout);
#define k_thread_priority_set(thread, priority)
void k_sched_lock(void);
void k_sched_unlock(void);

struct k_sem {
    volatile bool is_given;
};
#define K_SEM_DEFINE(name, count, limit) struct k_sem name = {count}
#define k_sem_give(semaphore) ((semaphore)->is_given = true)
int k_sem_take(struct k_sem *semaphore, k_timeout_t timeout);

/* Fatal errors. */
struct arch_esf {
    struct {
        uint32_t r0, r1, r2, r3, ip, lr, pc, xpsr;
    } basic;
};
enum {
    K_ERR_CPU_EXCEPTION,
    K_ERR_SPURIOUS_IRQ,
    K_ERR_STACK_CHK_FAIL,
    K_ERR_KERNEL_OOPS,
    K_ERR_KERNEL_PANIC,
};
void z_arm_fault(uint32_t msp, uint32_t psp, uint32_t exc_return, void *saved);
void z_fatal_error(unsigned int reason, const struct arch_esf *frame);
void k_sys_fatal_error_handler(unsigned int reason, const struct arch_esf *frame);
void assert_post_action(const char *file, unsigned int line);
#define __ASSERT(holds, text) \
    ((holds) ? (void)0 : (printk(text "\n"), assert_post_action(__FILE__, __LINE__)))

/* The log is deferred: the last message is held back until LOG_PANIC. */
void printk(const char *format, ...);
void LOG_PANIC(void);

struct shell;
#define shell_backend_uart_get_ptr() NULL
void shell_uninit(const struct shell *shell, void (*done)(const struct shell *, int));

struct sys_heap {
    size_t used;
};
struct sys_memory_stats {
    size_t allocated_bytes;
};
void sys_heap_init(struct sys_heap *heap, void *start, size_t size);
#define sys_heap_runtime_stats_get(heap, figures) ((figures)->allocated_bytes = (heap)->used)
void *k_malloc(size_t size);

struct ring_buf {
    uint8_t *data;
    uint32_t size, put, got;
};
#define RING_BUF_DECLARE(name, size) struct ring_buf name = {(uint8_t[size]){0}, size, 0, 0}
uint32_t ring_buf_put(struct ring_buf *ring, const uint8_t *data, uint32_t size);
uint32_t ring_buf_get(struct ring_buf *ring, uint8_t *data, uint32_t size);

struct device;
int uart_poll_in(const struct device *uart, uint8_t *byte);
void uart_poll_out(const struct device *uart, uint8_t byte);
void uart_irq_callback_user_data_set(const struct device *uart,
                                     void (*callback)(const struct device *, void *), void *data);
void uart_irq_rx_enable(const struct device *uart);
int uart_irq_rx_ready(const struct device *uart);
#define uart_fifo_read(uart, data, size) (uart_poll_in(uart, data) == 0)
#define uart_irq_update(uart) (void)(uart)
#define uart_irq_tx_disable(uart) (void)(uart)
#define uart_err_check(uart) (void)(uart)

/* Between the stand-in's own files. */
void sys_clock_isr(void);
void uart_isr(void);
void uart_start(void);
void clock_start(void);
extern struct sys_heap system_heap;

#endif
