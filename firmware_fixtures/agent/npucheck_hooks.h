/* Functions that the code under test may define. npucheck finds out which are there. */
#ifndef NPUCHECK_HOOKS_H
#define NPUCHECK_HOOKS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Runs once, at boot. */
void npucheck_setup(void);

/* Runs before each stateless call, and at the start of each NPU HAL sequence. */
void npucheck_reset(void);

/* Makes the next inference fail as a hardware fault would. */
void npucheck_fail_next_invoke(void);

#ifdef __cplusplus
}
#endif

#endif
