/* CPU0 of the MCXN947, at the aliases that NXP's own projects use. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1M
    /* The second bank. A fixed place, so that a new build does not have to program it again. */
    FILLER (r) : ORIGIN = 0x00100000, LENGTH = 1M
    /* What NXP's start-up relies on whether or not ECC is on. */
    RAM (rwx)  : ORIGIN = 0x20000000, LENGTH = 312K
}

INCLUDE sections.ld

SECTIONS
{
    .npucheck_readable : { *(.npucheck_readable) } > FILLER
}
