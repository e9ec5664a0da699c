#include <zephyr/kernel.h>

void z_fatal_error(unsigned int reason, const struct arch_esf *frame)
{
    k_sys_fatal_error_handler(reason, frame);
}

void sys_reboot(int type)
{
    (void)type;
    AT(0xE000ED0C) = 0x05FA0004;
    for (;;) {
    }
}
