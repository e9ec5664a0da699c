/* A stand-in for the header of TI's C7000 compiler, so that files which only include it compile.
 * It has no vector types or intrinsics: code that uses them needs TI's host emulation. */
