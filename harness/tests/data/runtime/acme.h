/* The manual's imaginary runtime. acme.c makes it out of the sample's interpreter. */
#include <stddef.h>

typedef enum { ACME_DONE, ACME_UNKNOWN_LAYER, ACME_NO_ROOM, ACME_FAILED } acme_result;
typedef struct {
    int is_open;
} acme_net;

acme_result acme_open(acme_net *net, const void *model, size_t size, void *memory, size_t room);
acme_result acme_write(acme_net *net, unsigned input, const void *data, size_t size);
acme_result acme_run(acme_net *net);
acme_result acme_read(acme_net *net, unsigned output, void *data, size_t size);
