/* Names that the C library calls. An assignment wins over any definition in the code under test,
 * which would halt without a report, or expect the memory map and the UART of its own board. */
__assert_func = npucheck_assert_failed;
abort = npucheck_abort;
exit = npucheck_exit;
_exit = npucheck_exit;
