/* A HAL in name only. set_input runs the errand that its index names, on the word that it is sent,
 * and returns how many of this file's handlers have run. */
#include <stdint.h>
#include <string.h>
#include <synaptic/syn_hal_npu.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

enum errand { NONE, RAISE, HANG, WAIT, CALL_SUPERVISOR, USE_SYSTICK, RAISE_HANGING, FAULT };

/* The agent's own, so that the wait is a real one. */
extern volatile _Bool npucheck_waits_are_real;
void k_busy_wait(uint32_t microseconds);

volatile int handled, handler_hangs;
static volatile uint32_t milliseconds;

void SVC_Handler(void) { handled++; }
void SysTick_Handler(void) { milliseconds++; }
void HardFault_Handler(void) { for (;;) { } }

#ifdef SLOWS_DOWN
void npucheck_setup(void)
{
    REGISTER(0x40044014) = 2 << 24;
    while (REGISTER(0x40044010) != 2 << 24) { }
}
#endif

int syn_hal_npu_init(void) { return 0; }
void syn_hal_npu_deinit(void) { }

int syn_hal_npu_load_model(const uint8_t *model, size_t size)
{
    return (uintptr_t)model % 64 ? -1 : model[0] + model[size / 2] + model[size - 1];
}

int syn_hal_npu_set_input(uint8_t errand, const void *data, size_t size)
{
    const int before = handled;
    uint32_t word = 0;

    memcpy(&word, data, size < 4 ? size : 4);
    switch (errand) {
    case RAISE_HANGING:
        handler_hangs = 1;
        /* fall through */
    case RAISE:
        REGISTER(0xE000E100 + word / 32 * 4) = 1u << word % 32;
        REGISTER(0xE000E200 + word / 32 * 4) = 1u << word % 32;
        while (handled == before) { }
        break;
    case HANG:
        for (;;) { }
    case WAIT:
        npucheck_waits_are_real = 1;
        k_busy_wait(word);
        break;
    case CALL_SUPERVISOR:
        __asm__ volatile("svc 0");
        break;
    case USE_SYSTICK: /* As SysTick_Config and a delay of `word` periods would. */
        REGISTER(0xE000E014) = 19999;
        REGISTER(0xE000ED20) = 0xE0000000;
        REGISTER(0xE000E018) = 0;
        REGISTER(0xE000E010) = 7;
        for (milliseconds = 0; milliseconds < word;) { }
        break;
    case FAULT:
        __builtin_trap();
    }
    return handled;
}
