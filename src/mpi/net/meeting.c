#include "meeting.h"

#include "blocking.h"
#include "mpi/launch/launcher.h"

#include <ucs/sys/math.h>

#include <string.h>
#include <unistd.h>

#define SKIFF_MAX_SLEEP_USEC 10000U

/* A rank may wait here for hours, so it sleeps for ever longer while nothing happens. */
static void wait_asleep(ucs_status_t status)
{
    unsigned sleep_usec = 0;

    for (; status == UCS_INPROGRESS; status = skiff_blocking_test()) {
        if (skiff_net_progress() != 0) {
            sleep_usec = 0;
        } else {
            sleep_usec = ucs_min(sleep_usec + sleep_usec / 8 + 1, SKIFF_MAX_SLEEP_USEC);
            usleep(sleep_usec);
        }
    }
}

/* Ranks that cannot reach each other both see that, and leave their meeting to the launcher. */
static bool notify(int rank, uint64_t first_tag, const char *text)
{
    skiff_ep_t ep = skiff_endpoint_try(rank);

    if (ep != NULL) {
        wait_asleep(skiff_blocking_send(ep, text, strlen(text), first_tag + skiff_job.rank, false));
    }
    return ep != NULL;
}

/* That rank's note is taken if this one has none. */
static void wait_for(int rank, uint64_t first_tag, skiff_note_t *note)
{
    skiff_note_t heard = {""};

    if (skiff_endpoint_try(rank) != NULL) {
        wait_asleep(skiff_blocking_recv(heard.text, sizeof(heard.text) - 1,
                                        (skiff_match_t){first_tag + rank, UINT64_MAX}));
    }
    if (note->text[0] == '\0') {
        *note = heard;
    }
}

/* It goes up a binomial tree, and down again. */
void skiff_meet_all_ranks(uint64_t first_tag, skiff_note_t *note)
{
    int rank = skiff_job.rank;
    int span = 1;

    for (; (rank & span) == 0 && span < skiff_job.size; span *= 2) {
        if (rank + span < skiff_job.size) {
            wait_for(rank + span, first_tag, note);
        }
    }
    if (rank != 0 && notify(rank - span, first_tag, note->text)) {
        note->text[0] = '\0';
        wait_for(rank - span, first_tag, note);
    }
    while ((span /= 2) != 0) {
        if (rank + span < skiff_job.size) {
            notify(rank + span, first_tag, "");
        }
    }
}
