#include "totals.h"

#include "base.h"
#include "common/counters.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const char *transport;
    skiff_counters_t counters;
} totals[] = {{.transport = "skiff"},
              {.transport = "skiff_rc"},
              {.transport = "skiff_ud"},
              {.transport = "skiff_mc"}};

static skiff_counters_t *totals_of(const char *transport)
{
    for (size_t i = 0; i < ucs_static_array_size(totals); i++) {
        if (strcmp(totals[i].transport, transport) == 0) {
            return &totals[i].counters;
        }
    }
    return NULL;
}

void skiff_totals_add(const char *transport, const skiff_counters_t *counters)
{
    pthread_mutex_lock(&lock);
    skiff_counters_add(totals_of(transport), counters, sizeof(*counters));
    pthread_mutex_unlock(&lock);
}

void skiff_counters_return(const skiff_counters_t *known, skiff_counters_t *counters, size_t size)
{
    memset(counters, 0, size);
    memcpy(counters, known, ucs_min(size, sizeof(*known)));
}

ucs_status_t skiff_closed_counters(const char *transport, skiff_counters_t *counters, size_t size)
{
    const skiff_counters_t *known = totals_of(transport);

    if (known == NULL) {
        return UCS_ERR_UNSUPPORTED;
    }
    pthread_mutex_lock(&lock);
    skiff_counters_return(known, counters, size);
    pthread_mutex_unlock(&lock);
    return UCS_OK;
}
