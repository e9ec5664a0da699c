/* A stand-in for Zephyr's start-up functions. They run before npucheck_setup, in no set order. */
#ifndef NPUCHECK_ZEPHYR_INIT_H
#define NPUCHECK_ZEPHYR_INIT_H

#define SYS_INIT(function, level, priority)                                                        \
    __attribute__((constructor)) static void function##_at_start(void)                             \
    {                                                                                              \
        (void)function();                                                                          \
    }                                                                                              \
    struct npucheck_start_up

#endif
