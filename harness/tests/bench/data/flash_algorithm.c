/* A CMSIS flash algorithm for the code memory of mps2-an505, which is really RAM. Like flash, it
 * can only clear bits until it has been erased. */
#include <stdint.h>

#define START 0x10000000u
#define SECTOR 8192u

/* A worn cell: the byte at WORN_ADDRESS stays erased. */
#ifndef WORN_ADDRESS
#define WORN_ADDRESS 0u
#endif

__attribute__((section("DevDscr"))) const struct {
    uint16_t version;
    char name[128];
    uint16_t type;
    uint32_t start, size, page_size, reserved;
    uint8_t erased;
    uint32_t program_ms, erase_ms, sectors[4];
} FlashDevice = {0x101, "Stand-in", 1,    START, 0x400000, 4096,
                 0,     0xFF,       1000, 1000,  {SECTOR, 0, UINT32_MAX, UINT32_MAX}};

int Init(void) { return 0; }

int UnInit(void) { return 0; }

int EraseSector(volatile uint32_t *sector)
{
    for (uint32_t i = 0; i < SECTOR / 4; i++) {
        sector[i] = UINT32_MAX;
    }
    return 0;
}

int ProgramPage(volatile uint8_t *page, uint32_t size, const uint8_t *data)
{
    for (uint32_t i = 0; i < size; i++) {
        if ((uintptr_t)&page[i] != WORN_ADDRESS) {
            page[i] &= data[i];
        }
    }
    return 0;
}
