/* See registers.h. */
typedef uint64_t register_value;

#define NPUCHECK_REGISTER_NAMES "x19-29 d8-15 sp FPCR v0-7 v16-31"
#define KEPT 19
static const register_value fixed_bits[] = {~UINT64_C(0), ~UINT64_C(0)};
#define UNDEFINED 24

#define ADDRESS(name) "adrp x16, " name "\n add x16, x16, :lo12:" name "\n"
#define KEPT_ONES(instruction)                                                          \
    ".irp n,19,20,21,22,23,24,25,26,27,28,29\n" instruction " x\\n, [x16, 8 * (\\n - 19)]\n" \
    ".endr\n .irp n,8,9,10,11,12,13,14,15\n" instruction " d\\n, [x16, 8 * (\\n + 3)]\n .endr\n"
#define STORE                                                         \
    KEPT_ONES("str") "mov x17, sp\n str x17, [x16, 152]\n"            \
    "mrs x17, fpcr\n str x17, [x16, 160]\n str x30, [x16, 168]\n"

NPUCHECK_ASSEMBLY(npucheck_checked_call,
    ".cfi_startproc\n .cfi_undefined x30\n"
    "hint 34\n" /* a landing pad, where branch targets are checked */
    ADDRESS("npucheck_callers") STORE
    ADDRESS("npucheck_given") KEPT_ONES("ldr")
    ADDRESS("npucheck_callee") "ldr x16, [x16]\n"
    "blr x16\n"

    ADDRESS("npucheck_left") STORE
    ADDRESS("npucheck_callers") KEPT_ONES("ldr")
    "ldr x17, [x16, 152]\n mov sp, x17\n ldr x17, [x16, 160]\n msr fpcr, x17\n"
    "ldr x30, [x16, 168]\n"
    "ret\n"
    ".cfi_endproc\n");

NPUCHECK_ASSEMBLY(npucheck_load_undefined,
    ADDRESS("npucheck_given") "add x16, x16, 168\n"
    ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "ld1r {v\\n\\().2d}, [x16], 8\n"
    ".endr\n"
    "ret\n");
