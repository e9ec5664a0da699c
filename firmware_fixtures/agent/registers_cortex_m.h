/* See registers.h. It keeps to the instructions of a Cortex-M0. r9 counts as fixed, since a
 * platform may keep an address in it. */
typedef uint32_t register_value;

#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
#define IF_FLOATS(text) text
#define KEPT 23
#define FLOAT_WORDS 16
/* Half precision, default NaN, flush to zero, rounding, and Helium's tail predication. */
static const register_value fixed_bits[] = {~0u, ~0u, 0x07CF0000};
#define FIXED 3
#else
#define IF_FLOATS(text) ""
#define KEPT 7
#define FLOAT_WORDS 0
static const register_value fixed_bits[] = {~0u, ~0u};
#define FIXED 2
#endif

#ifdef __ARM_FEATURE_MVE
#define IF_HELIUM(text) text
#else
#define IF_HELIUM(text) ""
#endif

#ifdef __ARM_FEATURE_DSP
#define FLAGS "APSR_nzcvqg"
#else
#define FLAGS "APSR_nzcvq"
#endif

#define NPUCHECK_REGISTER_NAMES                                                        \
    "r4-8 r10-11 " IF_FLOATS("s16-31 ") "r9 sp " IF_FLOATS("FPSCR ") "r12 APSR r1-3"   \
    IF_FLOATS(" s0-15 FPSCR.flags") IF_HELIUM(" P0")
/* P0's place is there in any case. */
#define UNDEFINED (5 + FLOAT_WORDS + 2)
#define FIRST_UNDEFINED "npucheck_given + 4 * (" NPUCHECK_TEXT(KEPT + FIXED) ")"

/* Through the pointer `at`, which moves on. The return address comes last. */
#define STORE(at)                                                        \
    "stmia " at "!, {r4-r7}\n mov r4, r8\n mov r5, r10\n mov r6, r11\n"  \
    "stmia " at "!, {r4-r6}\n" IF_FLOATS("vstmia " at "!, {s16-s31}\n")  \
    "mov r4, r9\n mov r5, sp\n stmia " at "!, {r4-r5}\n"                 \
    IF_FLOATS("vmrs r4, fpscr\n stmia " at "!, {r4}\n")                  \
    "mov r4, lr\n str r4, [" at "]\n"

#define LOAD_KEPT(at)                                                              \
    "ldr r4, [" at ", #16]\n ldr r5, [" at ", #20]\n ldr r6, [" at ", #24]\n"      \
    "mov r8, r4\n mov r10, r5\n mov r11, r6\n"                                     \
    IF_FLOATS("add r4, " at ", #28\n vldmia r4, {s16-s31}\n") "ldmia " at "!, {r4-r7}\n"

NPUCHECK_ASSEMBLY(npucheck_checked_call,
    ".syntax unified\n"
    "mov r12, r0\n"
    "ldr r0, =npucheck_callers\n" STORE("r0")
    "ldr r0, =npucheck_callee\n ldr r0, [r0]\n mov lr, r0\n"
    "ldr r0, =npucheck_given\n" LOAD_KEPT("r0")
    "mov r0, r12\n"
    "push {r0, r1}\n"
    "ldr r0, =" FIRST_UNDEFINED "\n"
    "ldr r1, [r0]\n mov r12, r1\n"
    "ldr r1, [r0, #4]\n msr " FLAGS ", r1\n"
    "pop {r0, r1}\n"
    "blx lr\n"

    /* r0 and r1 hold the result. */
    "ldr r2, =npucheck_left\n" STORE("r2")
    "ldr r2, =npucheck_callers + 4 * " NPUCHECK_TEXT(KEPT) "\n"
    "ldmia r2!, {r4-r5}\n mov r9, r4\n mov sp, r5\n"
    IF_FLOATS("ldmia r2!, {r4}\n vmsr fpscr, r4\n")
    "ldr r3, [r2]\n"
    "ldr r2, =npucheck_callers\n" LOAD_KEPT("r2")
    "bx r3\n"
    ".ltorg\n");

NPUCHECK_ASSEMBLY(npucheck_load_undefined,
    ".syntax unified\n"
    "ldr r0, =" FIRST_UNDEFINED " + 8\n"
    IF_FLOATS("add r1, r0, #12\n vldmia r1!, {s0-s15}\n"
              /* The conditions, whose carry Helium's VADC reads, and saturation. */
              "ldr r2, [r1]\n lsrs r2, #27\n vmrs r3, fpscr\n bfi r3, r2, #27, #5\n vmsr fpscr, r3\n")
    IF_HELIUM("ldrh r2, [r1, #4]\n vmsr p0, r2\n")
    "ldmia r0!, {r1-r3}\n"
    "bx lr\n"
    ".ltorg\n");
