/* From a core's start-up to the agent, and back to it after a crash. */
#include <malloc.h>
#include <string.h>

#include "bare_metal.h"

enum { LARGEST_ARENA = (1024 + 64) * 1024, MESSAGE_EXTRA = 2048, LARGE_MESSAGE_EXTRA = 32 * 1024 };
enum { FILLED_STACK = 8 * 1024 };

extern uint8_t npucheck_data_image[], npucheck_data_start[], npucheck_data_end[];
extern uint8_t npucheck_store_offset[];
extern uint32_t npucheck_code_start[];
extern uint8_t npucheck_bss_start[], npucheck_bss_end[];
extern void (*const npucheck_init_array_start[])(void);
extern void (*const npucheck_init_array_end[])(void);

static uintptr_t fences[2];

/* Nothing else is in place yet, so it calls nothing. */
BOOT_CODE void npucheck_restore_code(void)
{
    const volatile uintptr_t offset = (uintptr_t)npucheck_store_offset;
    volatile uint32_t *word = npucheck_code_start;
    const volatile uint32_t *stored = (const uint32_t *)((uintptr_t)word + offset);

    for (; word != stored && (uintptr_t)word < (uintptr_t)npucheck_data_image; word++, stored++) {
        if (*word != *stored) {
            *word = *stored;
        }
    }
}

void npucheck_init_ram(void)
{
    memcpy(npucheck_data_start, npucheck_data_image,
           (size_t)(npucheck_data_end - npucheck_data_start));
    memset(npucheck_bss_start, 0, (size_t)(npucheck_bss_end - npucheck_bss_start));
}

/* What is left of RAM becomes: messages, a fence, the buffers, a fence. */
static void share_free_memory(struct npucheck_port *port)
{
    size_t room = (size_t)(npucheck_free_end - npucheck_free_start) - 2 * FENCE_SIZE;
    size_t extra = room > 16 * LARGE_MESSAGE_EXTRA ? LARGE_MESSAGE_EXTRA : MESSAGE_EXTRA;
    size_t arena = (room - extra) / 2 / FENCE_SIZE * FENCE_SIZE;

    arena = arena < LARGEST_ARENA ? arena : LARGEST_ARENA;
    uintptr_t above = (uintptr_t)npucheck_free_end - FENCE_SIZE, below = above - arena - FENCE_SIZE;

    port->memory = npucheck_free_start;
    port->memory_size = (size_t)(npucheck_free_end - npucheck_free_start);
    if (npucheck_close_fences(below, above)) {
        fences[0] = below;
        fences[1] = above;
        port->memory_size = below - (uintptr_t)npucheck_free_start;
        port->fenced = (uint8_t *)(below + FENCE_SIZE);
        port->fenced_size = arena;
        port->page_size = FENCE_SIZE;
        npucheck_protection_init(port);
    }
}

bool npucheck_is_fence(uintptr_t address)
{
    return fences[0] && (address - fences[0] < FENCE_SIZE || address - fences[1] < FENCE_SIZE);
}

/* It calls nothing, so all below the stack pointer is free. */
static void fill_stack(uint8_t byte)
{
    volatile uint32_t *next;

    READ_STACK_POINTER(next);
    size_t room = (uintptr_t)next - (uintptr_t)npucheck_stack_bottom;
    const uint32_t word = byte * 0x01010101u;

    for (size_t left = (room < FILLED_STACK ? room : FILLED_STACK) / 64; left > 0; left--) {
        next -= 16;
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
            next[i] = word;
        }
    }
}

/* newlib's mallinfo walks all its lists, even those of a heap that has never been used. */
static size_t heap_used(void)
{
    return npucheck_grow_heap(0) == npucheck_heap_start ? 0 : (size_t)mallinfo().uordblks;
}

static void construct(void)
{
    for (void (*const *constructor)(void) = npucheck_init_array_start;
         constructor != npucheck_init_array_end;) {
        (*constructor++)();
    }
}

_Noreturn void npucheck_run_agent(void)
{
    static struct npucheck_port port = {
        .read = npucheck_board_read,
        .write = npucheck_board_write,
        .reboot = npucheck_reboot,
        .fill_stack = fill_stack,
        .heap_used = NPUCHECK_LIBRARY_HEAP ? heap_used : NULL,
        .construct = construct,
    };
    bool is_emulated = npucheck_board.ticks_per_1000_instructions != 0;

    port.name = npucheck_board.name;
    port.timer_is_exact = port.heartbeat = is_emulated;
    port.cost_unit = is_emulated ? "instructions" : "cycles";
    share_free_memory(&port);
    npucheck_timer_init(&port);
    npucheck_board_init(&port);
    interrupts_on();
    npucheck_serve(&port);
    npucheck_reboot();
}

_Noreturn void npucheck_report_crash(const struct npucheck_crash *crash)
{
    interrupts_off();
    npucheck_crashed(crash);
    npucheck_reboot();
}

_Noreturn void npucheck_report_crash_at(struct npucheck_crash *crash, uintptr_t pc,
                                        uintptr_t return_address)
{
    /* After a call through null the program counter is zero, which would end the trace. */
    crash->trace[0] = pc;
    crash->trace[pc != 0] = return_address - 2;
    npucheck_report_crash(crash);
}
