/* The link in QEMU: its standard streams by semihosting, which is far faster than its UART. */
#include "bare_metal.h"

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026 };
enum { READING = 0, WRITING = 4 };

/* Returns how many bytes were moved. With none, the host has gone, and QEMU must not outlive it. */
static size_t transfer(uint32_t operation, uint32_t *handle, const uint8_t *data, size_t size)
{
    if (*handle == 0) {
        const uintptr_t console[] = {(uintptr_t)":tt", operation == SYS_READ ? READING : WRITING, 3};
        *handle = semihost(SYS_OPEN, (uintptr_t)console);
    }
    const uintptr_t arguments[] = {*handle, (uintptr_t)data, size};
    size_t left = semihost(operation, (uintptr_t)arguments);
    if (left >= size) {
        semihost(SYS_EXIT, APPLICATION_EXIT);
    }
    return size - left;
}

size_t npucheck_board_read(uint8_t *data, size_t capacity)
{
    static uint32_t handle;

    return transfer(SYS_READ, &handle, data, capacity);
}

void npucheck_board_write(const uint8_t *data, size_t size)
{
    static uint32_t handle;

    for (size_t sent = 0; sent < size;) {
        sent += transfer(SYS_WRITE, &handle, data + sent, size - sent);
    }
}
