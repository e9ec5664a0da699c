/* The host's side of a reproducer. It starts the image that its arguments name, as a process or in
 * QEMU, sends it the calls of case.c, and checks the answers.
 * Exits 1 if the bug shows, 0 if it does not, and 2 if the calls cannot be made. */
#define _POSIX_C_SOURCE 200809L

#include "check.h"

#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "frame.h"

enum { HELLO = 1, PUT, CALL, GET, ANSWER = 0x81, TAKEN, CRASHED, STRANGER, DAMAGED, REFUSED };
enum { PASSED, FAILED, CANNOT_RUN };
enum { BOOT_ID = 1, LARGEST_FRAME = 8 << 20, PIECE = 1000, STALE_BY = 1 << 13 };
enum { REPLY_HEAD = 14, NO_ROOM = 2, MOST_BUFFERS = 24, ROUNDS_IN_A_THIRD = 16 };
/* The image's own watchdog comes first. These are for when it cannot run. */
enum { SILENT_ALLOWANCE = 4, ALIVE_ALLOWANCE = 100, BOOT_SECONDS = 15 };

struct reply {
    uint8_t *body;
    /* The numbers, and then each buffer. */
    struct piece parts[1 + MOST_BUFFERS];
};

static pid_t image;
static int to_image, from_image;
static uint16_t sequence;
static bool has_started;

static _Noreturn void finish(int status, const char *format, ...)
{
    va_list arguments;

    status = has_started ? status : CANNOT_RUN;
    fputs((const char *[]){"passed: ", "FAILED: ", "cannot run: "}[status], stdout);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    if (image > 0) {
        kill(image, SIGKILL);
        waitpid(image, NULL, 0);
    }
    exit(status);
}

static void *allocate(size_t size)
{
    void *memory = calloc(1, size + 1);

    if (!memory) {
        finish(CANNOT_RUN, "out of memory");
    }
    return memory;
}

static void start(char **command)
{
    int input[2], output[2];

    if (pipe(input) || pipe(output) || (image = fork()) < 0) {
        finish(CANNOT_RUN, "no process can be started");
    }
    if (image == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        close(input[1]);
        close(output[0]);
        execvp(command[0], command);
        perror(command[0]);
        _exit(CANNOT_RUN);
    }
    close(input[0]);
    close(output[1]);
    to_image = input[1];
    from_image = output[0];
    signal(SIGPIPE, SIG_IGN);
}

/* An image that has gone is noticed when its answer is read. */
static void write_all(const uint8_t *data, size_t size)
{
    for (ssize_t written; size && (written = write(to_image, data, size)) > 0; data += written) {
        size -= (size_t)written;
    }
}

static void send(uint8_t kind, uint16_t number, uint32_t word, const uint8_t *body, size_t size)
{
    npucheck_frame_write(write_all, &(struct npucheck_frame){kind, number, BOOT_ID, body, size}, word);
}

/* The response to the last request. Its body starts after the frame's word. */
static struct npucheck_frame receive(void)
{
    static uint8_t data[LARGEST_FRAME], chunk[1 << 16];
    static struct npucheck_frame_reader reader = {.data = data, .capacity = sizeof data};
    static const uint8_t *next, *end;
    const int seconds = reproducer.seconds < BOOT_SECONDS ? BOOT_SECONDS : reproducer.seconds;
    const time_t since = time(NULL);
    struct npucheck_frame frame;

    for (int silence = 0; silence < SILENT_ALLOWANCE * seconds;) {
        if (next != end) {
            if (npucheck_frame_read(&reader, &next, end, &frame) == NPUCHECK_FRAME_WHOLE &&
                frame.size >= 4 && (frame.sequence == sequence || frame.kind >= CRASHED)) {
                frame.body += 4;
                frame.size -= 4;
                return frame;
            }
        } else if (time(NULL) - since > (time_t)ALIVE_ALLOWANCE * seconds) {
            break;
        } else if (poll(&(struct pollfd){.fd = from_image, .events = POLLIN}, 1, 1000) > 0) {
            const ssize_t size = read(from_image, chunk, sizeof chunk);
            if (size <= 0) {
                finish(FAILED, "the program ended");
            }
            end = (next = chunk) + size;
            silence = 0;
        } else {
            /* Only an image that has rebooted answers this. */
            if (has_started) {
                send(GET, (uint16_t)(sequence - STALE_BY), 0, chunk, 0);
            }
            silence++;
        }
    }
    finish(FAILED, "no answer came");
}

/* In lines of key=value. It ends at its line's end. */
static const char *value_of(const char *lines, const char *key)
{
    for (const char *line = lines; line; line = strchr(line, '\n'), line += line != NULL) {
        if (strncmp(line, key, strlen(key)) == 0 && line[strlen(key)] == '=') {
            return line + strlen(key) + 1;
        }
    }
    return NULL;
}

static void print_value(const char *lines, const char *key)
{
    const char *value = value_of(lines, key);

    if (value && *value && *value != '\n') {
        printf("  %s: ", key);
        for (; *value && *value != '\n'; value++) {
            putchar(*value < ' ' || *value > '~' ? '?' : *value);
        }
        putchar('\n');
    }
}

static long item_of(const char *numbers, long index)
{
    long item = 0;

    for (char *rest = (char *)numbers; rest && index >= 0; index--) {
        item = strtol(rest, &rest, 10);
    }
    return item;
}

static const char *name_at(const char *const *names, long index)
{
    for (; *names && index > 0; index--) {
        names++;
    }
    return *names ? *names : "?";
}

static void print_stray(const char *lines, const struct call *call)
{
    if (call && value_of(lines, "buffer")) {
        const long buffer = item_of(value_of(lines, "buffer"), 0);
        printf("  at offset %ld of %s, which has %ld bytes\n",
               item_of(value_of(lines, "offsets"), buffer), name_at(call->buffers, buffer),
               item_of(value_of(lines, "sizes"), buffer));
    }
}

/* The answer's body, with a zero after it. */
static uint8_t *ask(uint8_t kind, uint32_t word, struct piece body, const struct call *call,
                    size_t *size)
{
    send(kind, ++sequence, word, body.data, body.size);
    const struct npucheck_frame frame = receive();
    char *answer = memcpy(allocate(frame.size), frame.body, frame.size);

    if (frame.kind == CRASHED) {
        const char *keys[] = {"kind", "what", "access", "file"};
        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
            print_value(answer, keys[i]);
        }
        print_stray(answer, call);
        finish(FAILED, "the code crashed, hung, or was stopped at an access that it may not make");
    }
    if (frame.kind > CRASHED) {
        finish(frame.kind == REFUSED ? CANNOT_RUN : FAILED,
               frame.kind == REFUSED ? "the image refused the call" : "the core was reset");
    }
    *size = frame.size;
    return (uint8_t *)answer;
}

static uint8_t *carry(const struct call *call, size_t *answer_size)
{
    size_t size = 0, at = 0;

    for (const struct piece *piece = call->pieces; piece->data; piece++) {
        size += piece->size;
    }
    uint8_t *message = allocate(size);
    for (const struct piece *piece = call->pieces; piece->data; at += piece++->size) {
        memcpy(message + at, piece->data, piece->size);
    }
    for (at = 0; size - at > PIECE; at += PIECE) {
        free(ask(PUT, (uint32_t)at, (struct piece){message + at, PIECE}, call, answer_size));
    }
    uint8_t *answer = ask(CALL, (uint32_t)at, (struct piece){message + at, size - at}, call, answer_size);
    free(message);
    return answer;
}

static void check_effects(const struct call *call, uint32_t changed, const char *effects)
{
    if (reproducer.watched & STRAY_WRITE && value_of(effects, "offsets")) {
        print_stray(effects, call);
        finish(FAILED, "the code wrote outside its buffers");
    }
    for (int buffer = 0; reproducer.watched & CHANGED_INPUT && buffer <= MOST_BUFFERS; buffer++) {
        if (changed >> buffer & 1) {
            finish(FAILED, "the code changed %s",
                   buffer == MOST_BUFFERS ? "a parameter struct" : name_at(call->buffers, buffer));
        }
    }
    if (reproducer.watched & SPOILED_REGISTER && value_of(effects, "register")) {
        finish(FAILED, "the code did not restore %s",
               name_at(reproducer.registers, item_of(value_of(effects, "register"), 0) - 1));
    }
    if (reproducer.watched & UNDEFINED && value_of(effects, "undefined")) {
        print_value(effects, "undefined");
        finish(FAILED, "the sanitizer saw undefined behaviour");
    }
}

/* Returns how much the heap grew. */
static int32_t make_call(size_t number, struct reply *reply)
{
    const struct call *call = &reproducer.calls[number];
    size_t size;

    free(reply->body);
    const uint8_t *body = reply->body = carry(call, &size);
    if (size < REPLY_HEAD || body[REPLY_HEAD - 1] & NO_ROOM) {
        finish(CANNOT_RUN, "the scratch that the code asks for does not fit the target");
    }
    reply->parts[0] = (struct piece){body + REPLY_HEAD, 4u * body[0]};
    size_t at = REPLY_HEAD + reply->parts[0].size;
    for (int buffer = 0; buffer < MOST_BUFFERS && at <= size; buffer++) {
        if (call->returned >> buffer & 1) {
            const size_t used = size - at < 4 ? 0 : npucheck_load32(body + at);
            reply->parts[1 + buffer] = (struct piece){body + at + 4, used};
            at += 4 + used;
        }
    }
    if (at > size) {
        finish(FAILED, "the answer makes no sense, so memory was overwritten");
    }
    if (number >= reproducer.first_judged) {
        check_effects(call, npucheck_load32(body + 1), (const char *)body + at);
    }
    return (int32_t)npucheck_load32(body + 5);
}

static long double number_at(const uint8_t *bytes, size_t size, enum type type)
{
    union { uint64_t bits; double wide; } as = {0};
    union { uint32_t bits; float narrow; } as32;

    for (size_t i = size; i--;) {
        as.bits = as.bits << 8 | bytes[i];
    }
    if (type == SIGNED || type == UNSIGNED) {
        const bool is_negative = type == SIGNED && bytes[size - 1] >> 7;
        return as.bits - (is_negative ? ldexpl(1, 8 * (int)size) : 0);
    }
    if (type == FLOAT && size == 2) {
        const int exponent = as.bits >> 10 & 31, fraction = as.bits & 1023;
        const double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : exponent    ? ldexp(1024 + fraction, exponent - 25)
                                               : ldexp(fraction, -24);
        return as.bits >> 15 ? -magnitude : magnitude;
    }
    as32.bits = (uint32_t)as.bits << (type == BFLOAT ? 16 : 0);
    return size == 8 ? as.wide : as32.narrow;
}

/* NULL if the answer is too short. */
static const uint8_t *bytes_of(const struct reply *reply, const struct check *check)
{
    const struct piece part = reply->parts[1 + check->buffer];

    return part.size < check->offset + check->size ? NULL : (const uint8_t *)part.data + check->offset;
}

static bool has_changed(const struct check *check, const struct reply *replies)
{
    const uint8_t *bytes = bytes_of(&replies[check->call], check);

    return !bytes || npucheck_crc32(0, bytes, check->size) != check->other;
}

static void check_premises(size_t call, const struct reply *replies)
{
    for (size_t i = 0; i < reproducer.premise_count; i++) {
        if (reproducer.premises[i].call == call && has_changed(&reproducer.premises[i], replies)) {
            finish(PASSED, "the code now asks for other calls. Only npucheck can judge those");
        }
    }
}

static bool holds(const struct check *check, const struct reply *replies, FILE *complaints)
{
    const uint8_t *bytes = bytes_of(&replies[check->call], check);

    if (check->test == NOT_AS_BEFORE) {
        fprintf(complaints, "  %s: the same wrong answer as in the report\n", check->name);
        return has_changed(check, replies);
    }
    if (check->test == LONGER) {
        fprintf(complaints, "  %s is still missing\n", check->name);
        return bytes != NULL;
    }
    if (check->test == AS_IN_CALL) {
        const uint8_t *first = bytes_of(&replies[check->other], check);
        fprintf(complaints, "  %s: it differs between two calls that must agree\n", check->name);
        return bytes && first ? memcmp(bytes, first, check->size) == 0 : bytes == first;
    }
    if (!bytes) {
        fprintf(complaints, "  %s is missing\n", check->name);
        return false;
    }
    const long double value = number_at(bytes, check->size, check->type);
    if (isnan(check->low) ? isnan(value) : check->low <= value && value <= check->high) {
        return true;
    }
    fprintf(complaints, "  %s is %.11Lg, expected %.11Lg", check->name, value, check->low);
    fprintf(complaints, check->high > check->low ? " to %.11Lg\n" : "\n", check->high);
    return false;
}

static void check_answers(const struct reply *replies)
{
    const struct check *checks = reproducer.checks, *end = checks + reproducer.check_count;
    char *words = NULL;
    size_t length = 0, of_first_way = 0;
    FILE *complaints = open_memstream(&words, &length);

    for (const struct check *check = checks; check != end;) {
        bool all_hold = true;
        for (const int way = check->way; check != end && check->way == way; check++) {
            all_hold &= holds(check, replies, complaints);
        }
        if (all_hold) {
            finish(PASSED, check[-1].test == NOT_AS_BEFORE || check[-1].test == LONGER
                               ? "the wrong answer is gone. Only npucheck can judge the new one"
                               : "the answer is right");
        }
        fflush(complaints);
        of_first_way = of_first_way ? of_first_way : length;
    }
    fwrite(words, 1, of_first_way, stdout);
    finish(FAILED, "the answer is wrong");
}

/* A cache fills in the first third. A leak goes on through both of the others, or uses the heap up
 * and so changes the answer. */
static void check_heap(struct reply *replies)
{
    long thirds[3] = {0}, gains = 0;
    uint32_t first = 0, last = 0;

    for (int round = 0; round < 3 * ROUNDS_IN_A_THIRD; round++) {
        long growth = 0;
        last = 0;
        for (size_t number = reproducer.first_judged; number < reproducer.call_count; number++) {
            growth += make_call(number, &replies[number]);
            for (int part = 0; part <= MOST_BUFFERS; part++) {
                const struct piece answer = replies[number].parts[part];
                last = answer.size ? npucheck_crc32(last, answer.data, answer.size) : last;
            }
        }
        first = round ? first : last;
        thirds[round / ROUNDS_IN_A_THIRD] += growth;
        gains += growth > 0;
    }
    if ((thirds[1] > 0 && thirds[2] > 0) || (gains >= 3 && last != first)) {
        finish(FAILED, "the heap grew by %ld bytes in %d rounds", thirds[0] + thirds[1] + thirds[2],
               3 * ROUNDS_IN_A_THIRD);
    }
}

int main(int count, char **arguments)
{
    struct reply *replies = allocate(reproducer.call_count * sizeof *replies);
    const bool leaks = reproducer.watched & LEAK;
    size_t size;

    if (count < 2) {
        finish(CANNOT_RUN, "give the command that starts the image");
    }
    start(arguments + 1);
    free(ask(HELLO, LARGEST_FRAME / 2, (struct piece){"", 0}, NULL, &size));
    has_started = true;
    for (size_t number = 0; number < (leaks ? reproducer.first_judged : reproducer.call_count); number++) {
        make_call(number, &replies[number]);
        check_premises(number, replies);
    }
    if (leaks) {
        check_heap(replies);
    }
    if (reproducer.check_count) {
        check_answers(replies);
    }
    finish(PASSED, "the bug did not show");
}
