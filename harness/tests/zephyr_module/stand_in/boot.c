/* Calls all that the module wraps from another file than its definition, as Zephyr does. */
#include <string.h>

#include <zephyr/kernel.h>

extern uint8_t data_image[], data_start[], data_end[], end[];
int main(void);

static uint64_t interrupt_stack[256], main_stack[128];

__attribute__((used)) static void run_main(void)
{
    AT(0xE000ED14) |= 1 << 4;  /* Division by zero traps. */
    AT(0xE000ED24) |= 7 << 16; /* Each fault has a handler of its own. */
    sys_heap_init(&system_heap, NULL, 0);
    clock_start();
    uart_start();
    main();
}

void reset(void)
{
    uint8_t *stack = (uint8_t *)interrupt_stack, *after = stack + sizeof interrupt_stack;

    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(data_end, 0, (size_t)(stack - data_end));
    memset(after, 0, (size_t)(end - after));
    __asm__ volatile("msr psp, %0\n msr control, %1\n isb\n b run_main" ::"r"(main_stack + 128),
                     "r"(2));
}

__attribute__((naked)) static void fault(void)
{
    __asm__ volatile("mrs r0, msp\n mrs r1, psp\n mov r2, lr\n b z_arm_fault");
}

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {
    (void (*)(void))(interrupt_stack + 256), reset, fault, fault, fault, fault, fault,
    [15] = sys_clock_isr, [16 + 32] = uart_isr,
};
