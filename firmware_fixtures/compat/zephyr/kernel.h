/* A stand-in for the little of Zephyr's kernel API that such code uses. */
#ifndef NPUCHECK_ZEPHYR_KERNEL_H
#define NPUCHECK_ZEPHYR_KERNEL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <zephyr/sys/printk.h>
#include <zephyr/sys/util.h>

/* Really waits only while BUSY is being probed. */
void k_busy_wait(uint32_t microseconds);

#endif
