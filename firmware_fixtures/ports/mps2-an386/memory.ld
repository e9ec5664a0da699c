MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rwx)  : ORIGIN = 0x20000000, LENGTH = 4M
}

/* A second RAM, which nothing writes to. */
npucheck_readable_start = 0x21000000;
npucheck_readable_end = npucheck_readable_start + 16M;
npucheck_store = npucheck_readable_end - LENGTH(FLASH);

INCLUDE sections.ld
