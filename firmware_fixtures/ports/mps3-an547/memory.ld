/* The core boots from a memory of only 512 KB, so all but the vectors goes into the DDR. */
MEMORY
{
    BOOT (r)   : ORIGIN = 0x00000000, LENGTH = 512K
    FLASH (rx) : ORIGIN = 0x60000000, LENGTH = 16M
    RAM (rwx)  : ORIGIN = 0x21000000, LENGTH = 4M
}

npucheck_readable_start = 0x61000000;
npucheck_readable_end = npucheck_readable_start + 16M;
npucheck_store = npucheck_readable_end;

SECTIONS
{
    .npucheck_vectors : { KEEP(*(.npucheck_vectors)) } > BOOT
}

INCLUDE sections.ld
