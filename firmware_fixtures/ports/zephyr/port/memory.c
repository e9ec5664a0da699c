/* The agent's RAM and its fences, the range that stands in for a large model, and the heaps. */
#include <zephyr/sys/sys_heap.h>

#include "npucheck_binding.h"
#include "port.h"

enum { FENCE_SIZE = 1024, MESSAGE_EXTRA = 2048, GUARD_SIZE = 128 };

static _Alignas(FENCE_SIZE) uint8_t memory[CONFIG_NPUCHECK_MEMORY_SIZE / FENCE_SIZE * FENCE_SIZE];
static uintptr_t fences[2], stack_guard;

bool npucheck_is_fence(uintptr_t address)
{
    return fences[0] && (address - fences[0] < FENCE_SIZE || address - fences[1] < FENCE_SIZE);
}

bool npucheck_is_stack_guard(uintptr_t address)
{
    return stack_guard && address - stack_guard < GUARD_SIZE;
}

uintptr_t npucheck_stack_bottom(void)
{
    /* Zephyr may keep a sentinel in the lowest word. */
    return stack_guard ? stack_guard + GUARD_SIZE : k_current_get()->stack_info.start + 8;
}

#ifdef CONFIG_NPUCHECK_FENCES
#define VECTOR_TABLE REGISTER(0xE000ED08)
#define MPU_TYPE REGISTER(0xE000ED90)
#define MPU_CTRL REGISTER(0xE000ED94)
#define MPU_RNR REGISTER(0xE000ED98)
#define MPU_RBAR REGISTER(0xE000ED9C)
#define MPU_RASR_OR_RLAR REGISTER(0xE000EDA0)

/* Armv8-M has no "no access" setting, but an address that lies in two regions faults. */
enum { REGIONS_A_RANGE = __ARM_ARCH >= 8 ? 2 : 1 };
enum { MPU_ON = 1, DEFAULT_MAP = 4, NO_EXECUTE = 1 << 28 };

static uint32_t free_regions(void)
{
    uint32_t count = 0;

    for (uint32_t region = 0; region < (MPU_TYPE >> 8 & 0xFF); region++) {
        MPU_RNR = region;
        count += !(MPU_RASR_OR_RLAR & MPU_ON);
    }
    return count;
}

/* Takes the lowest free regions: they outrank Zephyr's, and an application may want the last. */
static bool forbid(uintptr_t start, uint32_t size)
{
    if (free_regions() < REGIONS_A_RANGE) {
        return false;
    }
    for (uint32_t region = 0, taken = 0; taken < REGIONS_A_RANGE; region++) {
        MPU_RNR = region;
        if (!(MPU_RASR_OR_RLAR & MPU_ON)) {
            uint32_t sized = NO_EXECUTE | (uint32_t)(__builtin_ctz(size) - 1) << 1;
            MPU_RBAR = start;
            MPU_RASR_OR_RLAR = (__ARM_ARCH >= 8 ? start + size - 32 : sized) | MPU_ON;
            taken++;
        }
    }
    return true;
}

/* The memory becomes: messages, a fence, the buffers, a fence. */
static void close_fences(struct npucheck_port *port)
{
    const size_t room = sizeof memory - 2 * FENCE_SIZE - MESSAGE_EXTRA;
    const size_t arena = room / 2 / FENCE_SIZE * FENCE_SIZE;
    uint8_t *above = memory + sizeof memory - FENCE_SIZE, *below = above - arena - FENCE_SIZE;

    if (free_regions() < 2 * REGIONS_A_RANGE) {
        return;
    }
    forbid(fences[0] = (uintptr_t)below, FENCE_SIZE);
    forbid(fences[1] = (uintptr_t)above, FENCE_SIZE);
    port->memory_size = (size_t)(below - memory);
    port->fenced = below + FENCE_SIZE;
    port->fenced_size = arena;

    if (!IS_ENABLED(CONFIG_BUILTIN_STACK_GUARD)) {
        uintptr_t guard = ROUND_UP(npucheck_stack_bottom(), GUARD_SIZE);
        stack_guard = forbid(guard, GUARD_SIZE) ? guard : 0;
    }
    /* Null, unless a chip may have RAM there. The core reads vectors without asking the MPU. */
    if (VECTOR_TABLE == 0 || IS_ENABLED(CONFIG_QEMU_TARGET)) {
        forbid(0, GUARD_SIZE);
    }
    if (!(MPU_CTRL & MPU_ON)) {
        MPU_CTRL = MPU_ON | DEFAULT_MAP;
    }
    __asm__ volatile("dsb\n isb" ::: "memory");
}
#endif

#ifdef CONFIG_SYS_HEAP_RUNTIME_STATS
static struct sys_heap *heaps[16];
static size_t heap_count;

void __real_sys_heap_init(struct sys_heap *heap, void *start, size_t size);

/* Notes those of malloc, k_malloc and K_HEAP_DEFINE. One that is made later may not last. */
void __wrap_sys_heap_init(struct sys_heap *heap, void *start, size_t size)
{
    __real_sys_heap_init(heap, start, size);
    if (!npucheck_the_port() && heap_count++ < ARRAY_SIZE(heaps)) {
        heaps[heap_count - 1] = heap;
    }
}

static size_t heap_used(void)
{
    size_t used = 0;

    for (size_t i = 0; i < heap_count; i++) {
        struct sys_memory_stats figures;
        sys_heap_runtime_stats_get(heaps[i], &figures);
        used += figures.allocated_bytes;
    }
    return used;
}
#endif

void npucheck_memory_init(struct npucheck_port *port)
{
    port->memory = memory;
    port->memory_size = sizeof memory;
#ifdef CONFIG_NPUCHECK_FENCES
    close_fences(port);
#endif
#ifdef CONFIG_SYS_HEAP_RUNTIME_STATS
    /* Another malloc, such as newlib's, has a heap that cannot be seen from here. */
    if (IS_ENABLED(CONFIG_COMMON_LIBC_MALLOC) && heap_count <= ARRAY_SIZE(heaps)) {
        port->heap_used = heap_used;
    }
#endif
#if CONFIG_NPUCHECK_FILLER_SIZE > 0 && NPUCHECK_HAS_syn_hal_npu_load_model
    /* Part of the image, since erased flash may fault when it is read. */
    static const uint8_t filler[CONFIG_NPUCHECK_FILLER_SIZE] = {1};

    port->readable = filler;
    port->readable_size = sizeof filler;
#elif defined(CONFIG_SOC_TI_LM3S6965)
    /* Its flash is too small, but the bit-band alias shows each bit of RAM as a word. */
    port->readable = (const uint8_t *)0x22000000;
    port->readable_size = 2 << 20;
#endif
}
