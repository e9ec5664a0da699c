/* The agent as a Linux process, speaking on its standard input and output. What the code under test
 * prints goes to standard error, so that none of its threads can write into a frame.
 * It makes some system calls directly, since firmware often has a read, a write, a timer_create or a
 * clock_gettime of its own. */
#define _GNU_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "host.h"

enum { ARENA_SIZE = (1024 + 64) * 1024, FENCE_SIZE = 1024 * 1024, READABLE_SIZE = 64 << 20 };
enum { FILLED_STACK = 32 * 1024 };

/* Null unless the program is linked with AddressSanitizer. */
__attribute__((weak)) void __asan_poison_memory_region(const void *start, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const void *start, size_t size);
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static uint8_t *arena;
static int link_input, link_output;
static int timer;
static void (*volatile timer_handler)(void);

static size_t read_input(uint8_t *data, size_t capacity)
{
    ssize_t size;

    do {
        size = syscall(SYS_read, link_input, data, capacity);
    } while (size < 0 && errno == EINTR);
    return size > 0 ? (size_t)size : 0;
}

static void write_all(int file, const uint8_t *data, size_t size)
{
    while (size > 0) {
        ssize_t written = syscall(SYS_write, file, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            _Exit(1);
        }
    }
}

static void write_output(const uint8_t *data, size_t size)
{
    write_all(link_output, data, size);
}

static void write_log(const char *text, size_t size)
{
    write_all(STDERR_FILENO, (const uint8_t *)text, size);
}

/* It calls nothing and keeps nothing on the stack, so all below its frame is free. */
static void fill_stack(uint8_t byte)
{
    typedef uint8_t block __attribute__((vector_size(16)));
    volatile block *top = (block *)((uintptr_t)__builtin_frame_address(0) & ~(uintptr_t)15);

    for (volatile block *next = top - FILLED_STACK / sizeof(block); next != top; next++) {
        *next = (block){0} + byte;
    }
}

static size_t heap_used(void)
{
    if (__sanitizer_get_current_allocated_bytes) {
        return __sanitizer_get_current_allocated_bytes();
    }
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
#else
    struct mallinfo heap = mallinfo();
#endif
    return (size_t)heap.uordblks + (size_t)heap.hblkhd;
}

/* glibc counts the freed blocks in its thread cache as used, which would read as a leak. Only a
 * process that starts with this setting has no such cache. */
static void restart_without_malloc_cache(char **argv)
{
    static const char setting[] = "glibc.malloc.tcache_count=0";
    const char *present = getenv("GLIBC_TUNABLES");

    if (!__sanitizer_get_current_allocated_bytes && !(present && strstr(present, setting))) {
        setenv("GLIBC_TUNABLES", setting, 1);
        execv("/proc/self/exe", argv);
    }
}

static void take_the_streams(void)
{
    link_input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    link_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2((int)syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IONBF, 0);
}

static void poison(const void *start, size_t size, bool poisoned)
{
    (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(start, size);
}

static void protect(uint8_t *start, size_t size)
{
    const size_t below = (size_t)(start - arena);

    if (size == ARENA_SIZE) {
        syscall(SYS_mprotect, arena, size, (long)(PROT_READ | PROT_WRITE));
    } else {
        syscall(SYS_mprotect, arena, below, (long)PROT_READ);
        syscall(SYS_mprotect, start + size, ARENA_SIZE - below - size, (long)PROT_READ);
    }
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
    syscall(SYS_timer_settime, timer, 0, &once, NULL);
}

static void timer_stop(void)
{
    timer_handler = NULL;
    syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){0}, NULL);
}

static int64_t now_ns(void)
{
    struct timespec now;

    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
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
        _Exit(1);
    }
    return memory;
}

typedef void constructor(int argc, char **argv, char **environment);

extern constructor *const __init_array_start[], *const __init_array_end[];
constructor npucheck_main;

static int argument_count;
static char **arguments;

/* Those that the C library would have called after npucheck_main. */
static void construct(void)
{
    bool is_due = false;

    for (constructor *const *next = __init_array_start; next != __init_array_end; next++) {
        if (is_due) {
            (*next)(argument_count, arguments, environ);
        }
        is_due = is_due || *next == npucheck_main;
    }
}

/* A constructor that never returns, so that the agent is up before any of the code under test. */
__attribute__((constructor(101))) void npucheck_main(int argc, char **argv, char **environment)
{
    static struct npucheck_port port = {
        .name = "host",
        .read = read_input,
        .write = write_output,
        .memory_size = ARENA_SIZE + 32 * 1024,
        .fenced_size = ARENA_SIZE,
        .protect = protect,
        .timer_start = timer_start,
        .timer_stop = timer_stop,
        .delay = delay,
        .readable_size = READABLE_SIZE,
        .fill_stack = fill_stack,
        .heap_used = NPUCHECK_LIBRARY_HEAP ? heap_used : NULL,
        .construct = construct,
        .log = write_log,
    };

    (void)environment;
    argument_count = argc;
    arguments = argv;
    if (argc > 1 && strcmp(argv[1], "--die-with-parent") == 0) {
        syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL);
    }
    restart_without_malloc_cache(argv);
    take_the_streams();
    port.memory = map(port.memory_size, PROT_READ | PROT_WRITE);
    port.readable = map(READABLE_SIZE, PROT_READ);
    port.fenced = arena = map(ARENA_SIZE + 2 * FENCE_SIZE, PROT_NONE) + FENCE_SIZE;
    port.page_size = (size_t)sysconf(_SC_PAGESIZE);
    protect(arena, ARENA_SIZE);
#ifdef NPUCHECK_UNSANITIZED
    port.unsanitized = NPUCHECK_UNSANITIZED;
#endif
    port.poison = __asan_poison_memory_region ? poison : NULL;

    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    syscall(SYS_timer_create, CLOCK_MONOTONIC,
            &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN}, &timer);

    npucheck_catch_crashes(port.fenced - FENCE_SIZE, ARENA_SIZE + 2 * FENCE_SIZE);
    npucheck_start_watchdog();
    npucheck_serve(&port);
    npucheck_allow_exit();
    exit(0);
}
