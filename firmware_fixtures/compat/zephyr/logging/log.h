/* A stand-in for Zephyr's logging. Errors and warnings go to the device log. The rest is dropped,
 * as it would flood a serial link, unless NPUCHECK_VERBOSE_LOG is defined. */
#ifndef NPUCHECK_ZEPHYR_LOGGING_LOG_H
#define NPUCHECK_ZEPHYR_LOGGING_LOG_H

#include <zephyr/kernel.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef NPUCHECK_VERBOSE_LOG
#define NPUCHECK_LOG_ALL 1
#else
#define NPUCHECK_LOG_ALL 0
#endif

void npucheck_log_line(const char *level, const char *format, ...);

#define LOG_MODULE_REGISTER(...) struct npucheck_log_module
#define LOG_MODULE_DECLARE(...) struct npucheck_log_module

#define LOG_ERR(...) npucheck_log_line("<err> ", __VA_ARGS__)
#define LOG_WRN(...) npucheck_log_line("<wrn> ", __VA_ARGS__)
#define LOG_INF(...) (NPUCHECK_LOG_ALL ? npucheck_log_line("<inf> ", __VA_ARGS__) : (void)0)
#define LOG_DBG(...) (NPUCHECK_LOG_ALL ? npucheck_log_line("<dbg> ", __VA_ARGS__) : (void)0)

#ifdef __cplusplus
}
#endif

#endif
