MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rwx)  : ORIGIN = 0x20000000, LENGTH = 64K
}

/* The bit-band alias shows each bit of RAM as a word, which makes 2 MB out of 64 KB. */
npucheck_readable_start = 0x22000000;
npucheck_readable_end = npucheck_readable_start + 2M;

INCLUDE sections.ld
