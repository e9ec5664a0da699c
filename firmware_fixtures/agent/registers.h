/* Each core's part of convention.c. Its registers come in three groups, in this order:
 *
 * - KEPT ones, which a callee must restore, and which may be given any value;
 * - fixed ones, which it must restore too, but only in their `fixed_bits`, and which need their
 *   real values: the stack pointer and the control registers;
 * - UNDEFINED ones, on which it must not depend.
 *
 * NPUCHECK_REGISTER_NAMES lists them all, with `r4-8` for r4 to r8. npucheck_checked_call loads the
 * KEPT ones and any UNDEFINED one that cannot hold an argument. npucheck_load_undefined loads the
 * others, before the arguments are set up. */
#if defined(__GNUC__) && defined(__ELF__)

#define NPUCHECK_TEXT_(words) #words
#define NPUCHECK_TEXT(words) NPUCHECK_TEXT_(words)
#define NPUCHECK_ASSEMBLY(name, body)                                      \
    __asm__(".pushsection .text." #name ", \"ax\", %progbits\n .balign 4\n" \
            ".globl " #name "\n .type " #name ", %function\n" #name ":\n"   \
            body ".size " #name ", . - " #name "\n .popsection\n")

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#include "registers_cortex_m.h"
#elif defined(__riscv) && __riscv_xlen == 32 && !defined(__riscv_32e) && !defined(__riscv_abi_rve)
#include "registers_risc_v.h"
#elif defined(__x86_64__) && defined(__LP64__)
#include "registers_x86_64.h"
#elif defined(__aarch64__) && defined(__LP64__) && defined(__ARM_FP)
#include "registers_aarch64.h"
#endif

#endif
