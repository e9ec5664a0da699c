/* What a board adds to the shared port: this file's symbols, and a memory.ld that gives
 * the regions FLASH and RAM and then includes sections.ld. */
#ifndef NPUCHECK_BOARD_H
#define NPUCHECK_BOARD_H

#include "npucheck_port.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* What QEMU's -icount shift=7 makes each instruction take. */
enum { INSTRUCTION_NS = 128 };

struct board {
    const char *name;
    /* Under QEMU's -icount, the ticks that 1,000 instructions take. 0 on silicon. */
    uint32_t ticks_per_1000_instructions;
};

extern const struct board npucheck_board;

/* The clock of the core and its timer, as it is now. It may be called from an interrupt. */
uint32_t npucheck_board_hertz(void);

/* Runs first of all, before RAM is initialised: it may use no static data. */
void npucheck_board_early_init(void);

/* Runs last before the agent, and may change anything in `port`. It sets `readable`. */
void npucheck_board_init(struct npucheck_port *port);

/* The link, as in struct npucheck_port. Fault handlers use these too, so they need no interrupt. */
size_t npucheck_board_read(uint8_t *data, size_t capacity);
void npucheck_board_write(const uint8_t *data, size_t size);

#endif
