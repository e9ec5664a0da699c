/* The agent as a Linux process, speaking on its standard streams. */
#define _GNU_SOURCE

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "host.h"

enum { ARENA_SIZE = (1024 + 64) * 1024, FENCE_SIZE = 1024 * 1024, READABLE_SIZE = 64 << 20 };

/* Null unless the program is linked with AddressSanitizer. */
__attribute__((weak)) void __asan_poison_memory_region(const void *start, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const void *start, size_t size);

static timer_t timer;
static void (*volatile timer_handler)(void);

static size_t read_input(uint8_t *data, size_t capacity)
{
    ssize_t size;

    do {
        size = read(STDIN_FILENO, data, capacity);
    } while (size < 0 && errno == EINTR);
    return size > 0 ? (size_t)size : 0;
}

static void write_output(const uint8_t *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(STDOUT_FILENO, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            _exit(1);
        }
    }
}

static void poison(const void *start, size_t size, bool poisoned)
{
    (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(start, size);
}

static void on_timer(int signal_number)
{
    void (*handler)(void) = timer_handler;
    int saved_errno = errno;

    (void)signal_number;
    timer_handler = NULL;
    if (handler) {
        handler();
    }
    errno = saved_errno;
}

/* A tick is a nanosecond. */
static void timer_start(uint32_t ticks, void (*handler)(void))
{
    struct itimerspec once = {.it_value = {ticks / 1000000000, ticks % 1000000000 + !ticks}};

    timer_handler = handler;
    timer_settime(timer, 0, &once, NULL);
}

static void timer_stop(void)
{
    timer_handler = NULL;
    timer_settime(timer, 0, &(struct itimerspec){0}, NULL);
}

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void delay(uint32_t microseconds)
{
    int64_t end = now_ns() + microseconds * INT64_C(1000);

    while (now_ns() < end) {
    }
}

static uint8_t *map(size_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED) {
        perror("npucheck agent: mmap");
        _exit(1);
    }
    return memory;
}

int main(void)
{
    static struct npucheck_port port = {
        .name = "host",
        .read = read_input,
        .write = write_output,
        .memory_size = ARENA_SIZE + 32 * 1024,
        .fenced_size = ARENA_SIZE,
        .timer_start = timer_start,
        .timer_stop = timer_stop,
        .delay = delay,
        .readable_size = READABLE_SIZE,
    };

    port.memory = map(port.memory_size, PROT_READ | PROT_WRITE);
    port.readable = map(READABLE_SIZE, PROT_READ);
    port.fenced = map(ARENA_SIZE + 2 * FENCE_SIZE, PROT_NONE) + FENCE_SIZE;
    mprotect(port.fenced, ARENA_SIZE, PROT_READ | PROT_WRITE);
    port.poison = __asan_poison_memory_region ? poison : NULL;

    /* What the code under test prints lands between frames, where the host reads it as the log. */
    setvbuf(stdout, NULL, _IONBF, 0);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN}, &timer);

    host_catch_crashes(port.fenced - FENCE_SIZE, ARENA_SIZE + 2 * FENCE_SIZE);
    host_start_watchdog();
    npucheck_serve(&port);
    host_allow_exit();
    return 0;
}
