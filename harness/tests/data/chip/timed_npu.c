/* Takes the place of the sample's two ways to infer. A timer of mps2-an505 is the accelerator, and
 * its interrupt ends the inference. TWIN chooses a fault. */
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TIMER(offset) REGISTER(0x50000000 + (offset))

enum twin { SOUND, NO_CALLBACK, TWO_CALLBACKS, CALLS_BACK_AGAIN_LATER, WRONG_USER_DATA };

static syn_npu_done_cb_t volatile callback;
static void *volatile context;
static volatile int outcome;

void Interrupt3_Handler(void)
{
    TIMER(12) = 1;
    TIMER(0) = TWIN == CALLS_BACK_AGAIN_LATER && callback && state == SYN_NPU_STATE_BUSY ? 9 : 0;
    outcome = fault_is_due ? -EIO : 0;
    if (!fault_is_due) {
        classify();
    }
    state = fault_is_due ? SYN_NPU_STATE_ERROR : SYN_NPU_STATE_IDLE;
    fault_is_due = false;
    for (int i = TWIN == NO_CALLBACK ? 0 : TWIN == TWO_CALLBACKS ? 2 : 1; callback && i > 0; i--) {
        callback(outcome, TWIN == WRONG_USER_DATA ? NULL : context);
    }
}

static int start(syn_npu_done_cb_t cb, void *user_data, uint32_t ticks)
{
    if (model == NULL || state == SYN_NPU_STATE_SUSPENDED) {
        return -EPERM;
    }
    if (state == SYN_NPU_STATE_BUSY) {
        return -EBUSY;
    }
    callback = cb;
    context = user_data;
    state = SYN_NPU_STATE_BUSY;
    REGISTER(0xE000E100) = 1 << 3;
    TIMER(8) = TIMER(4) = ticks;
    TIMER(0) = 9;
    return 0;
}

int syn_hal_npu_invoke(void)
{
    int status = start(NULL, NULL, 2000);

    while (status == 0 && state == SYN_NPU_STATE_BUSY) {
    }
    return status ? status : outcome;
}

int syn_hal_npu_invoke_async(syn_npu_done_cb_t cb, void *user_data)
{
    return start(cb, user_data, 60000);
}
