/* MPI_Dims_create: of all the ways to factor a number, that with the least spread. */
#include "cart.h"

#include <string.h>

#define SKIFF_MAX_DIVISORS 1600 /* no int has more */
#define SKIFF_MAX_FACTORS  31

typedef struct {
    int divisors[SKIFF_MAX_DIVISORS]; /* from 1 up */
    int divisor_count;
    int factors[SKIFF_MAX_FACTORS]; /* those above 1, largest first */
    int best[SKIFF_MAX_FACTORS];
    int best_count;
    int best_spread;
} search_t;

static void divisors_list(search_t *search, int number)
{
    for (int divisor = 1; divisor <= number / divisor; divisor++) {
        if (number % divisor == 0) {
            search->divisors[search->divisor_count++] = divisor;
        }
    }
    for (int i = search->divisor_count - 1; i >= 0; i--) {
        if (number / search->divisors[i] != search->divisors[i]) {
            search->divisors[search->divisor_count++] = number / search->divisors[i];
        }
    }
}

/* Whether so many factors, none larger than this one, could make up the rest. */
static bool may_reach(int factor, int places, int rest)
{
    MPI_Count product = 1;
    int rough = rest;

    for (; places > 0 && product < rest; places--) {
        product *= factor;
    }
    for (int prime = 2; prime <= factor && prime <= rough / prime; prime++) {
        while (rough % prime == 0) {
            rough /= prime;
        }
    }
    return product >= rest && rough <= factor;
}

/* As in MPICH: the smallest factors that differ decide, and the larger wins. */
static bool wins_tie(const search_t *search, int count)
{
    int place = count - 1;

    if (count != search->best_count) {
        return count > search->best_count;
    }
    while (place > 0 && search->factors[place] == search->best[place]) {
        place--;
    }
    return place >= 0 && search->factors[place] > search->best[place];
}

// NOLINTNEXTLINE(misc-no-recursion): once for each factor
static void search_on(search_t *search, int depth, int places, int rest)
{
    int last = depth > 0 ? search->factors[depth - 1] : rest;

    if (rest == 1) {
        int spread = depth > 0 ? search->factors[0] - (places > 0 ? 1 : last) : 0;

        if (spread < search->best_spread ||
            (spread == search->best_spread && wins_tie(search, depth))) {
            memcpy(search->best, search->factors, sizeof(search->best));
            search->best_count = depth;
            search->best_spread = spread;
        }
        return;
    }
    for (int i = 1; i < search->divisor_count && search->divisors[i] <= last; i++) {
        int factor = search->divisors[i];

        if (rest % factor == 0 &&
            (depth == 0 || search->factors[0] - factor <= search->best_spread) &&
            may_reach(factor, places, rest)) {
            search->factors[depth] = factor;
            search_on(search, depth + 1, places - 1, rest / factor);
        }
    }
}

int skiff_dims_create(int nodes, int count, int *sizes)
{
    search_t search = {.best_spread = INT_MAX};
    int rest = nodes;
    int open = 0;

    if (nodes < 1 || (count > 0 && sizes == NULL)) {
        return skiff_error(MPI_ERR_ARG, "it needs one node or more, and an array of dimensions");
    }
    for (int i = 0; i < count; i++) {
        if (sizes[i] < 0 || (sizes[i] != 0 && rest % sizes[i] != 0)) {
            return skiff_error(MPI_ERR_DIMS,
                               "%d nodes do not fit a dimension of %d beside the others", nodes,
                               sizes[i]);
        }
        open += sizes[i] == 0;
        rest /= sizes[i] != 0 ? sizes[i] : 1;
    }
    if (count < 0 || (open == 0 && rest != 1)) {
        return skiff_error(MPI_ERR_DIMS, "the %d dimensions do not make up %d nodes", count, nodes);
    }
    divisors_list(&search, rest);
    search_on(&search, 0, open, rest);
    for (int i = 0, next = 0; i < count; i++) {
        if (sizes[i] == 0) {
            sizes[i] = next < search.best_count ? search.best[next++] : 1;
        }
    }
    return MPI_SUCCESS;
}
