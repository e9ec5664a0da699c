/* See registers.h. */
typedef uint64_t register_value;

#define NPUCHECK_REGISTER_NAMES "rbx rbp r12-15 rsp MXCSR DF x87.control x87.stack xmm0-15"
#define KEPT 6
/* MXCSR has its exception flags in its low bits, and DF is one bit of the flags. */
static const register_value fixed_bits[] = {~UINT64_C(0), 0xFFC0, 0x400, 0xFFFF, 0xFFFF};
#define UNDEFINED 16

#define KEPT_ONES(instruction)                                                             \
    ".set npucheck_at, 0\n .irp name, rbx, rbp, r12, r13, r14, r15\n" instruction "\n"     \
    ".set npucheck_at, npucheck_at + 8\n .endr\n"

/* Through r11. It takes a scratch area in the red zone, so the stack pointer must be sound. */
#define STORE_CONTROLS                                                          \
    "stmxcsr 56(%r11)\n pushfq\n popq 64(%r11)\n"                               \
    "fnstenv -32(%rsp)\n fldcw -32(%rsp)\n"                                     \
    "movzwl -32(%rsp), %r10d\n mov %r10, 72(%r11)\n"                            \
    "movzwl -24(%rsp), %r10d\n mov %r10, 80(%r11)\n"

NPUCHECK_ASSEMBLY(npucheck_checked_call,
    ".cfi_startproc\n .cfi_undefined rip\n"
    "lea npucheck_callers(%rip), %r11\n"
    "popq 88(%r11)\n"
    KEPT_ONES("mov %\\name, npucheck_at(%r11)") "mov %rsp, 48(%r11)\n" STORE_CONTROLS
    /* The callee's stack is to hold nothing but garbage. */
    "mov -64(%rsp), %r10\n .irp at, -32, -24, -16\n mov %r10, \\at(%rsp)\n .endr\n"
    "lea npucheck_given(%rip), %r11\n" KEPT_ONES("mov npucheck_at(%r11), %\\name")
    "call *npucheck_callee(%rip)\n"

    "lea npucheck_left(%rip), %r11\n"
    KEPT_ONES("mov %\\name, npucheck_at(%r11)") "mov %rsp, 48(%r11)\n"
    "mov npucheck_callers + 48(%rip), %rsp\n" STORE_CONTROLS
    "lea npucheck_callers(%rip), %r11\n" KEPT_ONES("mov npucheck_at(%r11), %\\name")
    "ldmxcsr 56(%r11)\n cld\n emms\n fldcw 72(%r11)\n"
    "pushq 88(%r11)\n"
    "ret\n"
    ".cfi_endproc\n");

NPUCHECK_ASSEMBLY(npucheck_load_undefined,
    "lea npucheck_given + 88(%rip), %r11\n"
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "movq 8 * \\n(%r11), %xmm\\n\n punpcklqdq %xmm\\n, %xmm\\n\n"
    ".endr\n"
    "ret\n");
