/* The link in QEMU: its standard streams. The whole machine stands still while it awaits input. */
#include "port.h"

#ifdef CONFIG_NPUCHECK_SEMIHOSTING
enum { ASK_OPEN = 1, ASK_WRITE = 5, ASK_READ = 6, ASK_EXIT = 0x18, APPLICATION_EXIT = 0x20026 };
enum { READING = 0, WRITING = 4 };

static uintptr_t input, output;

static uintptr_t ask_qemu(uintptr_t operation, const void *argument)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;

    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* If nothing moves, the host has gone, and QEMU must not outlive it. */
static size_t move(uintptr_t operation, uintptr_t stream, const uint8_t *data, size_t size)
{
    size_t left = ask_qemu(operation, (const uintptr_t[]){stream, (uintptr_t)data, size});

    if (left >= size) {
        ask_qemu(ASK_EXIT, (const void *)APPLICATION_EXIT);
    }
    return size - left;
}

static size_t receive(uint8_t *data, size_t capacity)
{
    return move(ASK_READ, input, data, capacity);
}

static void send(const uint8_t *data, size_t size)
{
    for (const uint8_t *end = data + size; data != end;) {
        data += move(ASK_WRITE, output, data, (size_t)(end - data));
    }
}

void npucheck_link_init(struct npucheck_port *port)
{
    input = ask_qemu(ASK_OPEN, (const uintptr_t[]){(uintptr_t)":tt", READING, 3});
    output = ask_qemu(ASK_OPEN, (const uintptr_t[]){(uintptr_t)":tt", WRITING, 3});
    port->read = receive;
    port->write = send;
    port->heartbeat = true;
}
#endif
