#include <string.h>

#include <zephyr/kernel.h>

#include "kernels.h"

char app_steps[8];

static void note(char step)
{
    if (strlen(app_steps) + 1 < sizeof app_steps) {
        app_steps[strlen(app_steps)] = step;
    }
}

int app_open(void)
{
    note('o');
    return 0;
}

void app_rewind(void)
{
    note('r');
}

void npucheck_setup(void)
{
    note('s');
}

void k_sys_fatal_error_handler(unsigned int reason, const struct arch_esf *frame)
{
    (void)frame;
    printk("the application halts, for reason %u\n", reason);
    for (;;) {
    }
}

int main(void)
{
    note('m');
    for (;;) {
        k_sleep(K_MSEC(200));
        note('!');
    }
}
