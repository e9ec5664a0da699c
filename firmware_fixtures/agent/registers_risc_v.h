/* See registers.h. A port whose core has vectors that this file is not compiled for says so with
 * NPUCHECK_VECTORS. */
typedef uint64_t register_value;

#if defined(__riscv_float_abi_double)
#define IF_FLOATS(text) text
#define LOAD_FLOAT "fld"
#define STORE_FLOAT "fsd"
#elif defined(__riscv_float_abi_single)
#define IF_FLOATS(text) text
#define LOAD_FLOAT "flw"
#define STORE_FLOAT "fsw"
#else
#define IF_FLOATS(text) ""
#endif

#if defined(__riscv_vector) || defined(NPUCHECK_VECTORS)
#define IF_VECTORS(text) ".option push\n .option arch, +v\n" text ".option pop\n"
#define VECTOR_NAMES " vxrm vxsat vtype v0-31"
#else
#define IF_VECTORS(text) ""
#define VECTOR_NAMES ""
#endif

#ifdef __riscv_flen
#define IF_ROUNDING(text) text
#else
#define IF_ROUNDING(text) ""
#endif

/* A register that the core lacks keeps its place, and never changes. */
#define NPUCHECK_REGISTER_NAMES \
    "s0-11 fs0-11 sp gp tp frm vstart t0-6 a1-7 ft0-11 fa0-7" VECTOR_NAMES
#define KEPT 24
static const register_value fixed_bits[] = {~0u, ~0u, ~0u, ~0u, ~0u};
#define UNDEFINED 69

#define EACH(numbers, text) ".irp n," numbers "\n" text "\n .endr\n"
#define TWELVE "0,1,2,3,4,5,6,7,8,9,10,11"
#define PLACE(first) "8 * (" #first " + \\n)(t0)"

#define STORE                                                             \
    EACH(TWELVE, "sw s\\n, " PLACE(0))                                    \
    IF_FLOATS(EACH(TWELVE, STORE_FLOAT " fs\\n, " PLACE(12)))             \
    "sw sp, 8 * 24(t0)\n sw gp, 8 * 25(t0)\n sw tp, 8 * 26(t0)\n"         \
    IF_ROUNDING("frrm t1\n sw t1, 8 * 27(t0)\n")                          \
    IF_VECTORS("csrrw t1, vstart, zero\n sw t1, 8 * 28(t0)\n")            \
    "sw ra, 8 * 29(t0)\n"

#define LOAD_KEPT \
    EACH(TWELVE, "lw s\\n, " PLACE(0)) IF_FLOATS(EACH(TWELVE, LOAD_FLOAT " fs\\n, " PLACE(12)))

NPUCHECK_ASSEMBLY(npucheck_checked_call,
    /* No address may go by gp, which the callee may have spoiled. */
    ".option push\n .option norelax\n"
    "la t0, npucheck_callers\n" STORE
    "la t0, npucheck_callee\n lw ra, 0(t0)\n"
    "la t0, npucheck_given\n" LOAD_KEPT
    EACH("6,5,4,3,2,1,0", "lw t\\n, " PLACE(29))
    "jalr ra\n"

    "la t0, npucheck_left\n" STORE
    "la t0, npucheck_callers\n" LOAD_KEPT
    "lw sp, 8 * 24(t0)\n lw gp, 8 * 25(t0)\n lw tp, 8 * 26(t0)\n"
    IF_ROUNDING("lw t1, 8 * 27(t0)\n fsrm t1\n")
    "lw ra, 8 * 29(t0)\n"
    "ret\n"
    ".option pop\n");

NPUCHECK_ASSEMBLY(npucheck_load_undefined,
    "la t0, npucheck_given\n"
    EACH("1,2,3,4,5,6,7", "lw a\\n, " PLACE(35))
    IF_FLOATS(EACH(TWELVE, LOAD_FLOAT " ft\\n, " PLACE(43))
              EACH("0,1,2,3,4,5,6,7", LOAD_FLOAT " fa\\n, " PLACE(55)))
    IF_VECTORS(
        "vsetvli t1, zero, e8, m1, ta, ma\n"
        EACH(TWELVE ",12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
             "lw t1, " PLACE(66) "\n vmv.v.x v\\n, t1")
        "lw t1, 8 * 63(t0)\n andi t1, t1, 3\n csrw vxrm, t1\n"
        "lw t1, 8 * 64(t0)\n andi t1, t1, 1\n csrw vxsat, t1\n"
        /* Another length and width, but valid ones. */
        "lw t1, 8 * 65(t0)\n beqz t1, 1f\n vsetivli zero, 1, e32, m1, ta, ma\n 1:\n")
    "ret\n");
