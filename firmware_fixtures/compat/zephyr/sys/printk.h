/* A stand-in for Zephyr's printk, which writes to the device log. */
#ifndef NPUCHECK_ZEPHYR_SYS_PRINTK_H
#define NPUCHECK_ZEPHYR_SYS_PRINTK_H

void printk(const char *format, ...);

#endif
