/* What the agent's own files share. */
#ifndef NPUCHECK_AGENT_H
#define NPUCHECK_AGENT_H

#include "npucheck_binding.h"

/* call.c */
void npucheck_call_init(uint8_t *arena, size_t size);
/* Run the call in `message` and put the reply in its place. Returns its size; 0 is a refusal. */
size_t npucheck_call_run(uint8_t *message, size_t size);
/* Which buffer of the running call `address` is nearest to, or -1. */
int npucheck_call_locate(uintptr_t address, intptr_t *offset);

/* describe.c: lines of key=value. Each returns the size of the text. */
size_t npucheck_describe_agent(char *text, size_t frame_size, size_t arena_size);
size_t npucheck_describe_crash(char *text, const struct npucheck_crash *crash);

#endif
