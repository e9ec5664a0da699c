/* All that differs from one project's agent to the next, so that the other files compile once. */
#include "agent.h"
#include "npucheck_hooks.h"

#define NAME(name) #name " "
#define BINDING(api) npucheck_bind_##api,

/* Volatile, so that no compiler turns the build id into instructions: it is patched after linking. */
const volatile char *npucheck_identity(void)
{
    return "\nbuild=" NPUCHECK_BUILD_ID "\napis=" NPUCHECK_APIS(NAME) "\nsymbols=" NPUCHECK_SYMBOLS;
}

npucheck_binder *npucheck_binder_of(size_t api)
{
    static npucheck_binder *const binders[] = {NPUCHECK_APIS(BINDING)};

    return api < sizeof binders / sizeof *binders ? binders[api] : NULL;
}

void npucheck_setup_if_there(void)
{
#if NPUCHECK_HAS_npucheck_setup
    npucheck_setup();
#endif
}

void npucheck_reset_if_there(void)
{
#if NPUCHECK_HAS_npucheck_reset
    npucheck_reset();
#endif
}
