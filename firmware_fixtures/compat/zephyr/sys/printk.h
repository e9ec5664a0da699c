/* A stand-in for Zephyr's printk, which writes to the device log. */
#ifndef NPUCHECK_ZEPHYR_SYS_PRINTK_H
#define NPUCHECK_ZEPHYR_SYS_PRINTK_H

#ifdef __cplusplus
extern "C" {
#endif

void printk(const char *format, ...);

#ifdef __cplusplus
}
#endif

#endif
