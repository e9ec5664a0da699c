/* Any machine of QEMU's. Its name and clock come from the build, and the rest from its memory.ld. */
#include "board.h"

/* A range that nothing writes to. */
extern const uint8_t npucheck_readable_start[], npucheck_readable_end[];

const struct board npucheck_board = {
    .name = NPUCHECK_MACHINE,
    .ticks_per_1000_instructions = NPUCHECK_CLOCK_KHZ * INSTRUCTION_NS / 1000,
};

uint32_t npucheck_board_hertz(void)
{
    return NPUCHECK_CLOCK_KHZ * 1000;
}

void npucheck_board_early_init(void)
{
}

void npucheck_board_init(struct npucheck_port *port)
{
    port->readable = npucheck_readable_start;
    port->readable_size = (size_t)(npucheck_readable_end - npucheck_readable_start);
}
