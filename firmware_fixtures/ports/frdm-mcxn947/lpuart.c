/* The link: LPUART4 on P1_8 and P1_9, which the board wires to the MCU-Link's USB serial port.
 * Polling keeps up with the 8-byte FIFO because the host sends a frame only when the agent is
 * waiting for one, and it also works in a fault handler. */
#include "lpuart.h"

#include "board.h"

#define PRESETCTRL1 REGISTER(0x40000104)
#define PRESETCTRLCLR1 REGISTER(0x40000144)
#define AHBCLKCTRLSET0 REGISTER(0x40000220)
#define AHBCLKCTRLSET1 REGISTER(0x40000224)
#define FCCLKSEL4 REGISTER(0x400002C0)
#define FLEXCOMMCLKDIV4 REGISTER(0x40000860)
#define PORT1_PCR(pin) REGISTER(0x40117080 + 4 * (pin))

#define GLOBAL REGISTER(0x400B4008)
#define BAUD REGISTER(0x400B4010)
#define STAT REGISTER(0x400B4014)
#define CTRL REGISTER(0x400B4018)
#define DATA REGISTER(0x400B401C)
#define FIFO REGISTER(0x400B4028)
#define WATER REGISTER(0x400B402C)
#define PSELID REGISTER(0x400B4FF8)

#define STAT_FLAGS 0xC01FC000u

enum {
    CLOCK_HZ = 12000000,
    DIVIDER_HALT_AND_RESET = 0x60000000,
    FROM_FRO_12M = 2,
    PORT1 = 1 << 14,
    FLEXCOMM4 = 1 << 15,
    RX_PIN = 8,
    TX_PIN = 9,
    PIN_TO_FLEXCOMM = 0x1200,
    PULL_UP = 3,
    AS_UART = 1,
    SOFT_RESET = 2,
    BOTH_EDGES = 1 << 17,
    FIFOS_ON = 0x88,
    FIFOS_FLUSH = 0xC000,
    TX_AND_RX_ON = 0x000C0000,
    OVERRUN = 1 << 19,
    BYTE_WAITING = 1 << 21,
    ALL_SENT = 1 << 22,
    ROOM_TO_SEND = 1 << 23,
};

#define NEAREST(dividend, divisor) (((dividend) + (divisor) / 2) / (divisor))
#define NEAREST_BAUD (CLOCK_HZ / NEAREST(CLOCK_HZ, NPUCHECK_BAUD))

_Static_assert(NPUCHECK_BAUD >= 1200 && NPUCHECK_BAUD <= 1000000 &&
                   NEAREST_BAUD >= NPUCHECK_BAUD - NPUCHECK_BAUD / 50 &&
                   NEAREST_BAUD <= NPUCHECK_BAUD + NPUCHECK_BAUD / 50,
               "LPUART4 cannot make this baud from 12 MHz: use 115200, 460800, 921600 or 1000000");

/* Of the settings that come nearest, the one with the most samples to a bit. */
static uint32_t baud_setting(void)
{
    uint32_t best = 0, least_error = UINT32_MAX;

    for (uint32_t samples = 4; samples <= 32; samples++) {
        uint32_t divisor = NEAREST(CLOCK_HZ, NPUCHECK_BAUD * samples);
        uint32_t rate = CLOCK_HZ / (samples * (divisor ? divisor : 1));
        uint32_t error = rate > NPUCHECK_BAUD ? rate - NPUCHECK_BAUD : NPUCHECK_BAUD - rate;

        if (divisor != 0 && error <= least_error) {
            least_error = error;
            best = (samples - 1) << 24 | (samples < 8 ? BOTH_EDGES : 0) | divisor;
        }
    }
    return best;
}

void npucheck_lpuart_init(void)
{
    FLEXCOMMCLKDIV4 = DIVIDER_HALT_AND_RESET;
    FLEXCOMMCLKDIV4 = 0;
    FCCLKSEL4 = FROM_FRO_12M;
    AHBCLKCTRLSET0 = PORT1;
    AHBCLKCTRLSET1 = FLEXCOMM4;
    PRESETCTRLCLR1 = FLEXCOMM4;
    while (PRESETCTRL1 & FLEXCOMM4) {
    }
    PORT1_PCR(RX_PIN) = PIN_TO_FLEXCOMM | PULL_UP;
    PORT1_PCR(TX_PIN) = PIN_TO_FLEXCOMM;

    PSELID = AS_UART;
    GLOBAL = SOFT_RESET;
    GLOBAL = 0;
    BAUD = baud_setting();
    WATER = 0;
    FIFO |= FIFOS_ON;
    FIFO |= FIFOS_FLUSH;
    STAT = STAT_FLAGS;
    CTRL = TX_AND_RX_ON;
}

static bool byte_waiting(void)
{
    uint32_t status = STAT;

    /* Reception stalls until this is cleared. The frame that lost bytes will be sent again. */
    if (status & OVERRUN) {
        STAT = OVERRUN;
    }
    return status & BYTE_WAITING;
}

size_t npucheck_board_read(uint8_t *data, size_t capacity)
{
    size_t size = 0;

    while (!byte_waiting()) {
    }
    do {
        data[size++] = (uint8_t)DATA;
    } while (size < capacity && byte_waiting());
    return size;
}

void npucheck_board_write(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        while (!(STAT & ROOM_TO_SEND)) {
        }
        DATA = data[i];
    }
    /* A reboot may follow, which would cut off what is still in the FIFO. */
    while (!(STAT & ALL_SENT)) {
    }
}
