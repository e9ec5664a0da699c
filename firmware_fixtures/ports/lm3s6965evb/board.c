/* QEMU's lm3s6965evb: a Cortex-M3 at 12.5 MHz, run with -icount shift=7. */
#include "board.h"

const struct board board = {"lm3s6965evb", .ticks_per_us = 13, .ticks_per_100_instructions = 160};

void board_early_init(void)
{
}

void board_init(struct npucheck_port *port)
{
    /* The bit-band alias shows each bit of RAM as a word, which makes 2 MB out of 64 KB. */
    port->readable = (const uint8_t *)0x22000000;
    port->readable_size = 2 << 20;
}
