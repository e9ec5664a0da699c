/* QEMU is told to give the nRF51 this much, in place of its 256 KB and 16 KB. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 2M
    RAM (rwx)  : ORIGIN = 0x20000000, LENGTH = 96K
}

/* The second half of the flash. */
npucheck_readable_start = 2M;
npucheck_readable_end = 4M;

INCLUDE sections.ld
