/* The link over UART0, in place of semihosting, so that QEMU can stand in for a board. */
#ifdef NPUCHECK_UART

#include "board.h"

#define DATA REGISTER(0x50200000)
#define STATE REGISTER(0x50200004)
#define CTRL REGISTER(0x50200008)
#define INTCLEAR REGISTER(0x5020000C)
#define BAUDDIV REGISTER(0x50200010)
#define NVIC_ISER1 REGISTER(0xE000E104)
#define NVIC_ICER1 REGISTER(0xE000E184)
#define NVIC_ICPR1 REGISTER(0xE000E284)

enum {
    TX_FULL = 1,
    RX_FULL = 2,
    TX_RX_AND_RX_INTERRUPT = 0xB,
    RX_INTERRUPT = 2,
    IRQ_32 = 1,
};

/* For memory.ld. */
const bool npucheck_uses_uart = true;

static void enable(void)
{
    static bool enabled;

    if (!enabled) {
        enabled = true;
        BAUDDIV = 16;
        CTRL = TX_RX_AND_RX_INTERRUPT;
        /* QEMU looks for input that came before now only after a read. */
        (void)DATA;
    }
}

/* The interrupt only wakes the core. It stays masked, since it has no handler. */
static void sleep_until_input(void)
{
    uint32_t primask, exception;

    __asm__ volatile("mrs %0, primask\n mrs %1, ipsr\n cpsid i" : "=r"(primask), "=r"(exception));
    INTCLEAR = RX_INTERRUPT;
    NVIC_ICPR1 = IRQ_32;
    NVIC_ISER1 = IRQ_32;
    /* In a handler the interrupt's priority is too low to wake it. */
    if (exception == 0 && !(STATE & RX_FULL)) {
        __asm__ volatile("wfi");
    }
    NVIC_ICER1 = IRQ_32;
    __asm__ volatile("msr primask, %0" ::"r"(primask));
}

size_t npucheck_board_read(uint8_t *data, size_t capacity)
{
    (void)capacity;
    enable();
    while (!(STATE & RX_FULL)) {
        sleep_until_input();
    }
    *data = (uint8_t)DATA;
    return 1;
}

void npucheck_board_write(const uint8_t *data, size_t size)
{
    enable();
    for (size_t i = 0; i < size; i++) {
        while (STATE & TX_FULL) {
        }
        DATA = data[i];
    }
}

#endif
