/* Two threads over the Zephyr stand-ins, behind a stage that reports what they did. */
#include <string.h>

#include <synaptic/syn_infer.h>
#include <zephyr/init.h>
#include <zephyr/kernel.h>
#include <zephyr/sys/crc.h>

static K_MUTEX_DEFINE(lock);
static K_SEM_DEFINE(work, 0, 2);
static struct k_sem done;
static float seen[8];
static int count;
static volatile bool crashes;

/* `total` has to last across waits, in a register or on this thread's own stack. */
static void worker(void *step, void *unused, void *also_unused)
{
    ARG_UNUSED(unused);
    ARG_UNUSED(also_unused);
    for (float total = 0;; k_sem_give(&done)) {
        k_sem_take(&work, K_FOREVER);
        k_mutex_lock(&lock, K_FOREVER);
        const int place = count;
        if (crashes) {
            __builtin_trap(); /* on a thread */
        }
        k_msleep(10);
        seen[place] = total += (float)(uintptr_t)step;
        count = place + 1;
        k_mutex_unlock(&lock);
    }
}

K_THREAD_DEFINE(ones, 512, worker, (void *)1, NULL, NULL, K_PRIO_PREEMPT(8), 0, 0);
K_THREAD_DEFINE(tens, 512, worker, (void *)10, NULL, NULL, K_PRIO_PREEMPT(8), 0, 0);

static int set_up(void)
{
    return k_sem_init(&done, 0, 2);
}
SYS_INIT(set_up, APPLICATION, 90);

static int report(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    float early = 0, finished = 0;

    ARG_UNUSED(config);
    crashes = *(const int8_t *)in->data;
    for (int round = 0; round < 2; round++) {
        k_sem_give(&work);
        k_sem_give(&work);
        early += k_sem_take(&done, K_NO_WAIT) == -EBUSY;
        early += k_sem_take(&done, K_MSEC(5)) == -EAGAIN;
        finished += k_sem_take(&done, K_MSEC(100)) == 0;
        finished += k_sem_take(&done, K_MSEC(100)) == 0;
        k_msleep(5);
    }
    seen[4] = early;
    seen[5] = finished;
    seen[6] = crc32_ieee((const uint8_t *)"123456789", 9) == 0xCBF43926u;
    seen[7] = k_uptime_get() >= 40;
    *out = (syn_tensor_t){memcpy(out->data, seen, sizeof seen), sizeof seen,
                          SYN_NPU_DTYPE_FLOAT32, 1, {8}, in->lifetime};
    return 0;
}

syn_postprocess_fn_t syn_postprocess_dequantize = report;
