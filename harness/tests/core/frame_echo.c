/* Sends back each whole frame on standard input, and a ! for each damaged one. */
#include <stdio.h>
#include <stdlib.h>

#include "frame.h"

static void write_out(const uint8_t *data, size_t size)
{
    fwrite(data, 1, size, stdout);
}

int main(void)
{
    struct npucheck_frame_reader reader = {.data = malloc(2048), .capacity = 2048};
    struct npucheck_frame frame;
    uint8_t input[300];
    size_t size;

    /* Reads of every length, so that frames are split at every place. */
    for (size_t turn = 0; (size = fread(input, 1, turn % sizeof input + 1, stdin)) > 0; turn++) {
        for (const uint8_t *next = input; next != input + size;) {
            enum npucheck_frame_event event = npucheck_frame_read(&reader, &next, input + size, &frame);
            if (event == NPUCHECK_FRAME_DAMAGED) {
                putchar('!');
            } else if (event == NPUCHECK_FRAME_WHOLE) {
                uint32_t word = npucheck_load32(frame.body);
                frame.body += 4;
                frame.size -= 4;
                npucheck_frame_write(write_out, &frame, word);
            }
        }
    }
    free(reader.data);
    return 0;
}
