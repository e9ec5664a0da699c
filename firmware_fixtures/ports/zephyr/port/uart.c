/* The link on a board. It receives by interrupt, since another thread may outlast the FIFO. */
#include "port.h"

#ifdef CONFIG_NPUCHECK_UART
#include <zephyr/drivers/uart.h>
#include <zephyr/sys/ring_buffer.h>

/* The host sends one frame of about 1 KB, and waits for its answer. */
RING_BUF_DECLARE(npucheck_received, 1280);
static K_SEM_DEFINE(arrived, 0, 1);
static const struct device *const uart = DEVICE_DT_GET(NPUCHECK_UART_NODE);

static void on_interrupt(const struct device *device, void *unused)
{
    uint8_t data[16];
    int size;

    (void)unused;
    uart_irq_update(device);
    /* The application may still print through the shell, which turns this on. */
    uart_irq_tx_disable(device);
    uart_err_check(device); /* Some UARTs receive nothing more until an overrun is cleared. */
    while (uart_irq_rx_ready(device) && (size = uart_fifo_read(device, data, sizeof data)) > 0) {
        ring_buf_put(&npucheck_received, data, (uint32_t)size);
        k_sem_give(&arrived);
        uart_irq_update(device);
    }
}

static size_t receive(uint8_t *data, size_t capacity)
{
    for (;;) {
        unsigned int key = irq_lock();
        size_t size = ring_buf_get(&npucheck_received, data, (uint32_t)capacity);

        /* A byte that came before the interrupt was on may never raise it. */
        if (size == 0 && uart_poll_in(uart, data) == 0) {
            size = 1;
        }
        irq_unlock(key);
        if (size > 0) {
            return size;
        }
        if (npucheck_has_crashed) {
            uart_err_check(uart);
        } else {
            k_sem_take(&arrived, K_FOREVER);
        }
    }
}

/* No other thread may print inside a frame, which comes in pieces and ends with a zero. */
static void send(const uint8_t *data, size_t size)
{
    static bool is_locked;

    if (!is_locked && !npucheck_has_crashed) {
        k_sched_lock();
        is_locked = true;
    }
    for (size_t i = 0; i < size; i++) {
        uart_poll_out(uart, data[i]);
    }
    if (size > 0 && data[size - 1] == 0 && !npucheck_has_crashed) {
        is_locked = false;
        k_sched_unlock();
    }
}

void npucheck_link_init(struct npucheck_port *port)
{
    uart_irq_tx_disable(uart);
    uart_irq_callback_user_data_set(uart, on_interrupt, NULL);
    uart_irq_rx_enable(uart);
    port->read = receive;
    port->write = send;
}
#endif
