/* QEMU's mps2-an505: a Cortex-M33 at 20 MHz, run with -icount shift=7. */
#include "board.h"

const struct board board = {"mps2-an505", .ticks_per_us = 20, .ticks_per_100_instructions = 256};

void board_early_init(void)
{
}

void board_init(struct npucheck_port *port)
{
    /* A second RAM, which nothing else uses. */
    port->readable = (const uint8_t *)0x80000000;
    port->readable_size = 16 << 20;
}
