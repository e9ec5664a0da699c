/* The machine boots Secure, so the image is linked at the secure aliases. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 4M
    RAM (rwx)  : ORIGIN = 0x38000000, LENGTH = 4M
}

/* A second RAM, which nothing writes to. */
npucheck_readable_start = 0x80000000;
npucheck_readable_end = npucheck_readable_start + 16M;
/* The image that talks on the UART stands in for a board's, so all of it is flashed. */
npucheck_store = DEFINED(npucheck_uses_uart) ? ORIGIN(FLASH) : npucheck_readable_end - LENGTH(FLASH);

INCLUDE sections.ld
