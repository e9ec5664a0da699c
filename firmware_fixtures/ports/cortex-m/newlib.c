/* What newlib needs beyond libc.c. */
#include <errno.h>
#include <sys/stat.h>

#include "bare_metal.h"

int npucheck_write_file(int file, const char *text, int size)
{
    (void)file;
    npucheck_board_write((const uint8_t *)text, (size_t)size);
    return size;
}

/* A terminal, so that each line is written as soon as it ends. */
int npucheck_file_status(int file, struct stat *status)
{
    (void)file;
    *status = (struct stat){.st_mode = S_IFCHR};
    return 0;
}

int npucheck_is_terminal(int file)
{
    (void)file;
    return 1;
}

#ifndef __ARM_FEATURE_UNALIGNED
/* newlib's own is built for the core, and so makes the unaligned accesses that this build traps. */
__attribute__((weak)) void *memcpy(void *to, const void *from, size_t size)
{
    typedef uint32_t __attribute__((may_alias)) word;
    size_t done = 0;

    if (((uintptr_t)to | (uintptr_t)from) % sizeof(word) == 0) {
        for (; size - done >= sizeof(word); done += sizeof(word)) {
            ((volatile word *)to)[done / sizeof(word)] = ((const word *)from)[done / sizeof(word)];
        }
    }
    for (; done < size; done++) {
        ((volatile uint8_t *)to)[done] = ((const uint8_t *)from)[done];
    }
    return to;
}
#endif

static int unsupported(void)
{
    errno = ENOSYS;
    return -1;
}

/* These come in with stdio, clock(), time() and the stack protector, and the code's own win. */
int _close(void) __attribute__((weak, alias("unsupported")));
int _lseek(void) __attribute__((weak, alias("unsupported")));
int _read(void) __attribute__((weak, alias("unsupported")));
int _times(void) __attribute__((weak, alias("unsupported")));
int _gettimeofday(void) __attribute__((weak, alias("unsupported")));
int _getpid(void) __attribute__((weak, alias("unsupported")));
int _kill(void) __attribute__((weak, alias("unsupported")));
