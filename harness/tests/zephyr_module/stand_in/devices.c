/* The UART, with a shell that takes its input until it is stopped, the log, and a heap. */
#include <zephyr/kernel.h>

#ifdef CONFIG_SOC_TI_LM3S6965
#define DATA AT(0x4000C000)
#define CANNOT_SEND (AT(0x4000C018) & 0x20)
#define HAS_RECEIVED !(AT(0x4000C018) & 0x10)
#else
#define DATA AT(0x50200000)
#define CANNOT_SEND (AT(0x50200004) & 1)
#define HAS_RECEIVED (AT(0x50200004) & 2)
#endif

static void (*on_uart)(const struct device *, void *);
static bool shell_runs = true;
static const char *held_message = "";
struct sys_heap system_heap;

void uart_start(void)
{
#ifndef CONFIG_SOC_TI_LM3S6965
    AT(0x50200010) = 16;
    AT(0x50200008) = 3;
#endif
    for (const char *prompt = "uart:~$ "; *prompt; prompt++) {
        uart_poll_out(NULL, (uint8_t)*prompt);
    }
}

int uart_poll_in(const struct device *uart, uint8_t *byte)
{
    if (!uart_irq_rx_ready(uart)) {
        return -1;
    }
    *byte = (uint8_t)DATA;
    return shell_runs ? -1 : 0;
}

void uart_poll_out(const struct device *uart, uint8_t byte)
{
    (void)uart;
    while (CANNOT_SEND) {
    }
    DATA = byte;
}

void uart_irq_callback_user_data_set(const struct device *uart,
                                     void (*callback)(const struct device *, void *), void *data)
{
    (void)uart, (void)data;
    on_uart = callback;
}

/* This and the handler are for the AN505 only. */
void uart_irq_rx_enable(const struct device *uart)
{
    (void)uart;
    AT(0x50200008) = 0xB;
    AT(0xE000E104) = 1;
}

void uart_isr(void)
{
    AT(0x5020000C) = 2;
    on_uart(NULL, NULL);
}

int uart_irq_rx_ready(const struct device *uart)
{
    (void)uart;
    return HAS_RECEIVED != 0;
}

void shell_uninit(const struct shell *shell, void (*done)(const struct shell *, int))
{
    shell_runs = false;
    done(shell, 0);
}

void printk(const char *format, ...)
{
    LOG_PANIC();
    held_message = format;
}

void LOG_PANIC(void)
{
    while (*held_message) {
        uart_poll_out(NULL, (uint8_t)*held_message++);
    }
}

uint32_t ring_buf_put(struct ring_buf *ring, const uint8_t *data, uint32_t size)
{
    uint32_t count = 0;

    while (count < size && ring->put - ring->got < ring->size) {
        ring->data[ring->put++ % ring->size] = data[count++];
    }
    return count;
}

uint32_t ring_buf_get(struct ring_buf *ring, uint8_t *data, uint32_t size)
{
    uint32_t count = 0;

    while (count < size && ring->got != ring->put) {
        data[count++] = ring->data[ring->got++ % ring->size];
    }
    return count;
}

void sys_heap_init(struct sys_heap *heap, void *start, size_t size)
{
    (void)start, (void)size;
    heap->used = 0;
}

/* It only counts. */
void *k_malloc(size_t size)
{
    system_heap.used += size;
    return &system_heap;
}
