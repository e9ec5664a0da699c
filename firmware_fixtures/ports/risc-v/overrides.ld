/* As bare-metal/overrides.ld, for picolibc. */
sbrk = npucheck_grow_heap;
stdin = npucheck_console;
stdout = npucheck_console;
stderr = npucheck_console;
