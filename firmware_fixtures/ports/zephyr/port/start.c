/* The agent's thread, which takes the place of the application's main(). */
#include <zephyr/sys/printk.h>
#include <zephyr/sys/reboot.h>
#ifdef CONFIG_SHELL_BACKEND_SERIAL
#include <zephyr/shell/shell_uart.h>
#endif

#include "npucheck_build.h"
#include "port.h"

/* The agent's calls of the hooks come here, and these names are left to the application. */
#undef npucheck_setup
#undef npucheck_reset

/* Under a name of ours, since a header may declare the function with another return type. */
#define CALL(function)                                             \
    extern void npucheck_call_##function(void) __asm__(#function); \
    npucheck_call_##function();

static K_THREAD_STACK_DEFINE(agent_stack, CONFIG_NPUCHECK_STACK_SIZE);
static struct k_thread agent_thread;
static k_tid_t main_thread;
static K_SEM_DEFINE(main_may_run, 0, 1);

#ifdef CONFIG_SHELL_BACKEND_SERIAL
static K_SEM_DEFINE(shell_stopped, 0, 1);

static void on_shell_stopped(const struct shell *shell, int error)
{
    (void)shell;
    (void)error;
    k_sem_give(&shell_stopped);
}
#endif

/* A shell on the agent's UART would take its input. */
static void stop_shell(void)
{
#ifdef CONFIG_SHELL_BACKEND_SERIAL
    if (DT_SAME_NODE(DT_CHOSEN(zephyr_shell_uart), NPUCHECK_UART_NODE)) {
        shell_uninit(shell_backend_uart_get_ptr(), on_shell_stopped);
        k_sem_take(&shell_stopped, K_MSEC(500));
    }
#endif
}

/* A main() that went on would call the code under test behind npucheck's back. */
static void run_main(void)
{
    k_thread_priority_set(&agent_thread, K_HIGHEST_APPLICATION_THREAD_PRIO);
    k_sem_give(&main_may_run);
    if (k_thread_join(main_thread, K_MSEC(CONFIG_NPUCHECK_MAIN_MS)) != 0) {
        k_thread_suspend(main_thread);
    }
    k_thread_priority_set(&agent_thread, CONFIG_MAIN_THREAD_PRIORITY);
}

void npucheck_zephyr_setup(void)
{
    if (CONFIG_NPUCHECK_MAIN_MS > 0) {
        run_main();
    }
    NPUCHECK_SETUP_CALLS(CALL)
}

void npucheck_zephyr_reset(void)
{
    NPUCHECK_RESET_CALLS(CALL)
}

static void restart(void)
{
#if defined(CONFIG_CPU_CORTEX_M) && defined(CONFIG_QEMU_TARGET)
    /* On qemu_cortex_m3, sys_reboot only jumps to the start, and leaves the MPU and timer on. */
    REGISTER(0xE000ED0C) = 0x05FA0004;
    for (;;) {
    }
#else
    sys_reboot(SYS_REBOOT_COLD);
#endif
}

static void print(const char *text, size_t size)
{
    printk("%.*s", (int)size, text);
}

static void serve(void *first, void *second, void *third)
{
    static struct npucheck_port port = {.name = CONFIG_BOARD, .reboot = restart, .log = print};

    (void)first;
    (void)second;
    (void)third;
    stop_shell();
    npucheck_link_init(&port);
    npucheck_memory_init(&port);
    npucheck_timer_init(&port);
    npucheck_stack_init(&port);
    npucheck_serve(&port);
}

int __real_main(int argc, char **argv);

int __wrap_main(int argc, char **argv)
{
    main_thread = k_current_get();
    k_thread_create(&agent_thread, agent_stack, K_THREAD_STACK_SIZEOF(agent_stack), serve, NULL,
                    NULL, NULL, CONFIG_MAIN_THREAD_PRIORITY, K_FP_REGS, K_NO_WAIT);
    k_sem_take(&main_may_run, K_FOREVER);
    return __real_main(argc, argv);
}
