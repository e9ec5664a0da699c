/* As bare-metal/overrides.ld, for newlib. */
_sbrk = npucheck_grow_heap;
_write = npucheck_write_file;
_fstat = npucheck_file_status;
_isatty = npucheck_is_terminal;
