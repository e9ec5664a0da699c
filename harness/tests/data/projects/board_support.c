/* A board's own start-up and C library glue. None of it can work on another machine. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

extern char _estack[], _heap_limit[];

#define STUCK(declaration) declaration { for (;;) { *(volatile char *)0x4FFF0000 = 0; } }

STUCK(int _write(int file, const char *text, int size))
STUCK(int _read(int file, char *text, int size))
STUCK(int write(int file, const void *text, size_t size))
STUCK(int read(int file, void *text, size_t size))
STUCK(int _isatty(int file))
STUCK(void _exit(int status))
STUCK(void __assert_func(const char *file, int line, const char *function, const char *condition))
STUCK(void __assert_fail(const char *condition, const char *file, unsigned line, const char *name))
STUCK(void board_init(void))
STUCK(void reboot(void))
STUCK(int main(void))
STUCK(void _init(void))
STUCK(void _fini(void))
STUCK(void _start(void))
STUCK(void poll(void))
STUCK(void timer_create(void))
STUCK(void timer_settime(void))
STUCK(void clock_gettime(void))

void *_sbrk(ptrdiff_t increment) { return increment ? _heap_limit : _estack; }

/* Ordinary variables, with names that linker scripts often take. */
int heap_start = 3, stack_top = 4;

void npucheck_setup(void)
{
    void *volatile block = malloc(100);

    printf("set up %d %d %d\n", heap_start, stack_top, block != NULL);
}
