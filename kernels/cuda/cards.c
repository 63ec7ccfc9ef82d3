/* Chooses cards, and keeps the one back end of each. */
#include "kernels/cuda/module.h"
#include "kernels/cuda/selfcheck.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    SpfBackend *backend;
    SpfKernelError refusal; /* a card that has computed wrongly gets no second chance */
    bool cufft_agrees;
    SpfKernelError cufft_refusal;
} Card;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Card cards[SPF_CUDA_MAX_CARDS];
static int automatic = -1;

/* The number of cards, or 0 with the reason. */
static int count_cards(SpfKernelError *error)
{
    SpfCudaInfo info;
    spf_cuda_info(&info);
    if (*info.problem)
        return spf_fail(error, "%s", info.problem);
    return (int)spf_min(info.card_count, SPF_CUDA_MAX_CARDS);
}

static bool check_index(long index, int count, SpfKernelError *error)
{
    return (index >= 0 && index < count) ||
           spf_fail(error,
                    "there is no card %ld; set device to a number from 0 to %d (cards are counted "
                    "within CUDA_VISIBLE_DEVICES)",
                    index, count - 1);
}

bool spf_cuda_card(int index, SpfCudaCard *card, SpfKernelError *error)
{
    *card = (SpfCudaCard){0};
    const int count = count_cards(error);
    return count && check_index(index, count, error) && spf_cuda_module()->card(index, card, error);
}

static SpfBackend *open_card(int index, size_t memory_cap, SpfKernelError *error)
{
    const SpfCudaModule *module = spf_cuda_module();
    Card *card = &cards[index];
    if (*card->refusal.message) {
        *error = card->refusal;
        return NULL;
    }
    if (card->backend) {
        module->raise_cap(card->backend, memory_cap);
        return card->backend;
    }

    SpfBackend *backend = module->open(index, memory_cap, error);
    if (!backend)
        return NULL;
    const SpfVerdict verdict = spf_self_check(backend, error);
    if (verdict == SPF_DISAGREES)
        card->refusal = *error;
    if (verdict == SPF_AGREES)
        card->backend = backend;
    else
        module->close(backend);
    return card->backend;
}

static int none_usable(int count, SpfKernelError *error)
{
    const SpfKernelError last = *error;
    if (count > 1)
        spf_fail(error, "none of the %d cards can be used: %s", count, last.message);
    return 0;
}

/* A card may refuse a context or fail its self-check, so they are tried in turn. */
static int open_best(int count, size_t memory_cap, SpfBackend **backend, SpfKernelError *error)
{
    if (automatic >= 0 || count == 1) {
        *backend = open_card((int)spf_max(automatic, 0), memory_cap, error);
        return *backend != NULL;
    }

    /* A card that has been tried gets -1, and equals are taken in their order. */
    int64_t room[SPF_CUDA_MAX_CARDS] = {0};
    for (int i = 0; i < count; i++)
        room[i] = spf_max(spf_cuda_module()->free_memory(i), 0);
    for (;;) {
        int best = 0;
        for (int i = 1; i < count; i++)
            if (room[i] > room[best])
                best = i;
        if (room[best] < 0)
            return none_usable(count, error);
        *backend = open_card(best, memory_cap, error);
        if (*backend) {
            automatic = best;
            return 1;
        }
        room[best] = -1;
    }
}

static int open_all(int count, size_t memory_cap, SpfBackend **backends, int capacity,
                    SpfKernelError *error)
{
    int opened = 0;
    for (int i = 0; i < count && opened < capacity; i++) {
        SpfBackend *backend = open_card(i, memory_cap, error);
        if (backend)
            backends[opened++] = backend;
    }
    return opened ? opened : none_usable(count, error);
}

int spf_cuda_open(const char *device, size_t memory_cap, SpfBackend **backends, int capacity,
                  SpfKernelError *error)
{
    const bool best = !strcmp(device, "auto"), all = !strcmp(device, "all");
    if (!best && !all && (!*device || device[strspn(device, "0123456789")]))
        return spf_fail(error, "device=%s must be auto, all or the number of a card", device);
    if (memory_cap < SPF_CUDA_LEAST_MEMORY)
        return spf_fail(error, "a cap of %zu bytes of device memory is too low; allow at least %zu",
                        memory_cap, SPF_CUDA_LEAST_MEMORY);
    if (capacity < 1)
        return spf_fail(error, "there is no place for a back end");

    const int count = count_cards(error);
    if (!count)
        return 0;

    const long index = strtol(device, NULL, 10);
    int opened = 0;
    pthread_mutex_lock(&lock);
    if (best) {
        opened = open_best(count, memory_cap, backends, error);
    } else if (all) {
        opened = open_all(count, memory_cap, backends, capacity, error);
    } else if (check_index(index, count, error)) {
        *backends = open_card((int)index, memory_cap, error);
        opened = *backends != NULL;
    }
    pthread_mutex_unlock(&lock);
    return opened;
}

static bool check_cufft(Card *card, SpfKernelError *error)
{
    if (*card->cufft_refusal.message) {
        *error = card->cufft_refusal;
        return false;
    }
    if (card->cufft_agrees)
        return true;
    const SpfVerdict verdict = spf_self_check_cufft(card->backend, error);
    if (verdict == SPF_DISAGREES)
        card->cufft_refusal = *error;
    card->cufft_agrees = verdict == SPF_AGREES;
    return card->cufft_agrees;
}

bool spf_cuda_prepare(SpfBackend *backend, const SpfPlan *plan, SpfKernelError *error)
{
    const SpfCudaModule *module = spf_cuda_module();
    const int size = module->cufft_size(plan);
    int version;
    if (!size)
        return true;
    if (!module->cufft(&version, error))
        return false;

    bool ok = true;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < SPF_CUDA_MAX_CARDS; i++)
        if (cards[i].backend == backend)
            ok = check_cufft(&cards[i], error);
    pthread_mutex_unlock(&lock);
    return ok && module->make_transform(backend, size, error);
}
