/* QEMU's RISC-V virt machine. All of this lies in its one RAM, where it starts with no BIOS. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 16M
    /* The 16 MB below are closed, to catch an overflow of the stack. */
    RAM (rwx)  : ORIGIN = 0x83000000, LENGTH = 4M
}

npucheck_flash_start = ORIGIN(FLASH);
npucheck_flash_end = ORIGIN(FLASH) + LENGTH(FLASH);
/* It grows down into the code, which cannot be written. */
npucheck_interrupt_stack_top = npucheck_flash_end + 256K;

npucheck_readable_start = 0x84000000;
npucheck_readable_end = npucheck_readable_start + 16M;
npucheck_store = npucheck_readable_end;

/* The core-local interruptor's timer, and the test device, which can reset the machine. */
npucheck_mtimecmp = 0x02004000;
npucheck_mtime = 0x0200BFF8;
npucheck_finisher = 0x00100000;

INCLUDE sections.ld
