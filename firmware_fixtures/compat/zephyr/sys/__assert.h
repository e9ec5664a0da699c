/* A stand-in for Zephyr's assertions. */
#ifndef NPUCHECK_ZEPHYR_SYS_ASSERT_H
#define NPUCHECK_ZEPHYR_SYS_ASSERT_H

#ifdef CONFIG_ASSERT
#include <assert.h>
#define __ASSERT_NO_MSG(test) assert(test)
#else
#define __ASSERT_NO_MSG(test) ((void)0)
#endif
#define __ASSERT(test, ...) __ASSERT_NO_MSG(test)

#endif
