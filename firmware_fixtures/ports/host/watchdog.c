/* Finds hangs. Only time spent computing or asleep counts, and not time spent waiting for a core,
 * so a busy machine does not make correct code look stuck. */
#define _GNU_SOURCE

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "host.h"

enum { PERIOD_MS = 50 };

static pthread_t caller;

static void count_a_period(int signal_number)
{
    (void)signal_number;
    if (npucheck_overdue(PERIOD_MS)) {
        pthread_kill(caller, HOST_HANG_SIGNAL);
    }
}

/* Not poll(), of which firmware often has one of its own. */
static long wait_for(struct pollfd *file, long milliseconds)
{
    struct timespec most = {.tv_nsec = milliseconds * 1000000};

    return syscall(SYS_ppoll, file, (long)(file != NULL), &most, NULL, 0L);
}

/* Waiting for the harness to read the log is not the code's doing. */
static bool caller_is_asleep(int status_file)
{
    char status[128] = {0};
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};

    return pread(status_file, status, sizeof status - 1, 0) > 0 && strstr(status, ") S ") &&
           wait_for(&output, 0) == 1;
}

/* A thread, since a timer's signal would cut short the sleeps of correct code. */
static void *count_sleep(void *unused)
{
    int status_file = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/stat", O_RDONLY | O_CLOEXEC);

    while (status_file >= 0) {
        wait_for(NULL, PERIOD_MS);
        if (caller_is_asleep(status_file)) {
            count_a_period(0);
        }
    }
    return unused;
}

void npucheck_start_watchdog(void)
{
    const struct timeval period = {.tv_usec = PERIOD_MS * 1000};
    struct sigaction action = {.sa_handler = count_a_period, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigset_t all, before;
    pthread_t thread;

    caller = pthread_self();
    /* Held until the handler has returned, so that the hang is placed in the code that hangs. */
    sigaddset(&action.sa_mask, HOST_HANG_SIGNAL);
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);

    /* Timer interrupts must land in the code under test, and never in this thread. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&thread, NULL, count_sleep, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
