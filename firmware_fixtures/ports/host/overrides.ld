/* Names that the C library and the sanitizers call. An assignment wins over any definition in the
 * code under test. */
main = npucheck_main;
__assert_fail = npucheck_assert_failed;
__asan_on_error = npucheck_on_asan_error;
__asan_default_options = npucheck_asan_options;
__ubsan_default_options = npucheck_ubsan_options;
/* Where a shared library has the name too, the linker would drop ours as unused. */
EXTERN(npucheck_assert_failed npucheck_on_asan_error npucheck_asan_options npucheck_ubsan_options)
