/* The agent's side of the conversation: sessions, repeats, and messages sent in pieces. */
#include <string.h>

#include "agent.h"
#include "frame.h"

enum request { HELLO = 1, PUT, CALL, GET, ECHO, REBOOT };
enum response { ANSWER = 0x81, TAKEN, CRASHED, STRANGER, DAMAGED, REFUSED };

enum {
    SMALL_PIECE = 1024,
    LARGE_PIECE = 16 * 1024,
    FRAME_OVERHEAD = 16,
    /* A call's words and headers, which take no room in the arena. */
    MESSAGE_OVERHEAD = 512,
};

static const struct npucheck_port *port;
static struct npucheck_frame_reader reader;
static size_t arena_size;

/* Holds a request as it arrives, and then its answer until the next one. */
static uint8_t *message;
static size_t message_capacity;
static size_t answer_size;
static size_t answer_piece = SMALL_PIECE;

static uint32_t boot_id; /* given by the host; 0 until then */
static uint16_t sequence;
static bool has_crashed;

/* A fault handler reads on from here, so the input's position is not kept on the stack. */
static uint8_t incoming[NPUCHECK_CHUNK];
static const uint8_t *next, *end;

const struct npucheck_port *npucheck_the_port(void)
{
    return port;
}

void npucheck_log(const char *text, size_t size)
{
    if (port->log) {
        port->log(text, size);
    } else {
        port->write((const uint8_t *)text, size);
    }
}

static void respond(unsigned kind, size_t offset, size_t size)
{
    const struct npucheck_frame frame = {(uint8_t)kind, sequence, boot_id, message + offset, size};

    npucheck_frame_write(port->write, &frame, (uint32_t)answer_size);
}

static void send_answer(size_t offset)
{
    if (offset >= answer_size) {
        respond(has_crashed ? CRASHED : REFUSED, 0, 0);
        return;
    }
    size_t left = answer_size - offset;
    respond(has_crashed ? CRASHED : ANSWER, offset, left < answer_piece ? left : answer_piece);
}

/* On a link that loses long frames, a GET says how long the pieces are to be from now on. */
static void send_asked_piece(const struct npucheck_frame *get)
{
    if (get->size >= 6) {
        answer_piece = get->body[4] | (size_t)get->body[5] << 8;
    }
    send_answer(npucheck_load32(get->body));
}

/* A piece of a request. All but the last are PUT; the last says what to do with the whole. */
static void take_piece(enum request kind, size_t offset, const uint8_t *data, size_t size)
{
    answer_size = 0;
    if (offset > message_capacity || size > message_capacity - offset) {
        return;
    }
    memcpy(message + offset, data, size);
    if (kind != PUT) {
        answer_size = kind == CALL ? npucheck_call_run(message, offset + size) : offset + size;
    }
}

/* False once the link has closed. */
static bool has_input(void)
{
    if (next == end) {
        next = end = incoming;
        end += port->read(incoming, sizeof incoming);
    }
    return next != end;
}

/* It has to be read even if it is not wanted, or it would be taken for frames. */
static bool take_bare_body(size_t size)
{
    const bool is_wanted = !has_crashed && size <= message_capacity;

    for (size_t taken = 0; taken < size;) {
        if (!has_input()) {
            return false;
        }
        const size_t count = size - taken < (size_t)(end - next) ? size - taken : (size_t)(end - next);
        if (is_wanted) {
            memcpy(message + taken, next, count);
        }
        next += count;
        taken += count;
    }
    return true;
}

static void handle_after_crash(const struct npucheck_frame *frame)
{
    /* Rebooting cannot cure a crash from before any handshake, so that one is told instead. */
    bool new_host = frame->kind == HELLO && boot_id != 0 && frame->boot_id != boot_id;

    if ((frame->kind == REBOOT || new_host) && port->reboot) {
        port->reboot();
    }
    sequence = frame->sequence;
    if (frame->kind == GET) {
        send_asked_piece(frame);
    } else {
        /* An empty PUT asks only whether there is an answer, so its response has to be short. */
        send_answer(frame->kind == PUT && frame->size == 4 ? answer_size : 0);
    }
}

static void handle(const struct npucheck_frame *frame)
{
    uint32_t word = npucheck_load32(frame->body);
    uint16_t age = (uint16_t)(sequence - frame->sequence);

    if (frame->kind == HELLO && frame->boot_id != boot_id) {
        boot_id = frame->boot_id;
        age = UINT16_MAX;
    } else if (frame->boot_id != boot_id) {
        respond(STRANGER, 0, 0);
        return;
    }
    bool is_new = age > UINT16_MAX / 2;
    if (!is_new && age != 0) {
        return;
    }
    sequence = frame->sequence;

    switch (frame->kind) {
    case HELLO:
        answer_piece = word;
        answer_size = npucheck_describe_agent((char *)message, reader.capacity - FRAME_OVERHEAD,
                                              arena_size);
        send_answer(0);
        break;
    case PUT:
    case CALL:
    case ECHO:
        if (is_new) {
            take_piece(frame->kind, word, frame->body + 4, frame->size - 4);
        }
        if (frame->kind == PUT) {
            respond(TAKEN, 0, 0);
        } else {
            send_answer(0);
        }
        break;
    case CALL | NPUCHECK_BARE:
    case ECHO | NPUCHECK_BARE:
        answer_size = word <= message_capacity ? word : 0;
        if (answer_size && frame->kind == (CALL | NPUCHECK_BARE)) {
            answer_size = npucheck_call_run(message, word);
        }
        respond(answer_size ? ANSWER | NPUCHECK_BARE : REFUSED, 0, answer_size);
        break;
    case GET:
        send_asked_piece(frame);
        break;
    case REBOOT:
        if (port->reboot) {
            port->reboot();
        }
        respond(REFUSED, 0, 0);
        break;
    default:
        respond(REFUSED, 0, 0);
    }
}

static void serve_until_closed(void)
{
    struct npucheck_frame frame;

    while (has_input()) {
        enum npucheck_frame_event event = npucheck_frame_read(&reader, &next, end, &frame);
        if (event == NPUCHECK_FRAME_DAMAGED) {
            respond(DAMAGED, 0, 0);
        } else if (event == NPUCHECK_FRAME_NONE || frame.kind >= ANSWER || frame.size < 4) {
            /* Our own frames may come back from a terminal that echoes. */
        } else if (frame.kind & NPUCHECK_BARE && !take_bare_body(npucheck_load32(frame.body))) {
            return;
        } else if (has_crashed) {
            handle_after_crash(&frame);
        } else {
            handle(&frame);
        }
    }
}

void npucheck_serve(const struct npucheck_port *given)
{
    port = given;
    reader = (struct npucheck_frame_reader){
        .data = port->memory,
        .capacity = FRAME_OVERHEAD + (port->memory_size / 16 > LARGE_PIECE ? LARGE_PIECE : SMALL_PIECE),
    };
    message = port->memory + reader.capacity;
    message_capacity = port->memory_size - reader.capacity;

    uint8_t *arena = port->fenced;
    size_t arena_capacity = port->fenced_size;
    if (!arena) {
        arena_capacity = message_capacity = message_capacity / 16 * 8;
        arena = message + message_capacity;
    }
    arena_size = message_capacity - MESSAGE_OVERHEAD;
    arena_size = arena_capacity < arena_size ? arena_capacity : arena_size;
    npucheck_call_init(arena, arena_capacity, message_capacity);
    serve_until_closed();
}

void npucheck_crashed(const struct npucheck_crash *crash)
{
    has_crashed = true;
    answer_size = npucheck_describe_crash((char *)message, crash);
    send_answer(0);
    serve_until_closed();
}
