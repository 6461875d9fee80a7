#include "mvapich.h"

#include "common/setting_types.h"
#include "mpi/base/error.h"
#include "mpi/net/plugin.h"
#include "spelling.h"

#include <ucs/sys/math.h>
#include <ucs/sys/string.h>

#include <stdlib.h>
#include <string.h>

#define HYBRID_CAP           "UCX_SKIFF_HYBRID_MAX_QPS"
#define RING_MESSAGE         "UCX_SKIFF_RC_RING_MAX_MSG"
#define RING_UNASKED_MESSAGE 4096 /* these two give the default RING_SIZE */
#define RING_UNASKED_SLOTS   8
#define RING_LEAST_SLOTS     4
#define RING_LEAST_SIZE      4096
#define RING_MOST_SIZE       524288

typedef struct rule rule_t;

/* A variable may have several rules, one for each setting that it has a say in. */
struct rule {
    const char *variable;
    const char *setting;

    /* Leaves value empty if the variable asks for no change. */
    int (*translate)(const rule_t *rule, skiff_text_t *value);
    union {
        const char *states[2]; /* the values for off and for on */
        struct {
            size_t min;
            size_t max;
            const char *hint;
        };
    };
};

static skiff_text_t typed(const char *variable)
{
    skiff_text_t raw;
    skiff_text_t trimmed;

    snprintf(raw.text, sizeof(raw.text), "%s", getenv(variable) != NULL ? getenv(variable) : "");
    snprintf(trimmed.text, sizeof(trimmed.text), "%s", ucs_strtrim(raw.text));
    return trimmed;
}

/* MVAPICH2 takes any number but 0 for on. Returns -1 for a variable that is neither. */
static int state_of(const char *variable)
{
    skiff_text_t text = typed(variable);
    size_t number;
    int state;

    if (skiff_parse_size(text.text, &number)) {
        return number != 0;
    }
    return skiff_config_read_bool(text.text, &state, NULL) ? state : -1;
}

static size_t size_in(skiff_text_t text, size_t otherwise)
{
    size_t size;

    return skiff_parse_size(text.text, &size) ? size : otherwise;
}

static size_t size_of(const char *variable, size_t otherwise)
{
    return size_in(typed(variable), otherwise);
}

static int from_switch(const rule_t *rule, skiff_text_t *value)
{
    int state = state_of(rule->variable);

    if (state < 0) {
        return skiff_error(MPI_ERR_OTHER, "%s must be 0 or 1, not '%s'", rule->variable,
                           typed(rule->variable).text);
    }
    snprintf(value->text, sizeof(value->text), "%s", rule->states[state]);
    return MPI_SUCCESS;
}

static int from_number(const rule_t *rule, skiff_text_t *value)
{
    size_t number = size_of(rule->variable, SIZE_MAX);

    if (number < rule->min || number > rule->max) {
        return skiff_error(MPI_ERR_OTHER, "%s must be from %zu to %zu, not '%s'%s", rule->variable,
                           rule->min, rule->max, typed(rule->variable).text, rule->hint);
    }
    snprintf(value->text, sizeof(value->text), "%zu", number);
    return MPI_SUCCESS;
}

/* One node has nobody to multicast to. */
static int from_nodes(const rule_t *rule, skiff_text_t *value)
{
    int error = from_number(rule, value);

    if (size_of(rule->variable, 0) < 2) {
        *value = (skiff_text_t){"2"};
    }
    return error;
}

/* Records take only the room that they need, so the largest ring serves for any more slots. */
static int from_slots(const rule_t *rule, skiff_text_t *value)
{
    size_t slots = size_of("MV2_NUM_RDMA_BUFFER", RING_UNASKED_SLOTS);
    size_t longest = size_in(skiff_setting_given(RING_MESSAGE), RING_UNASKED_MESSAGE);
    size_t room = longest * ucs_max(slots, RING_LEAST_SLOTS);
    size_t size = RING_LEAST_SIZE;
    int error = from_number(rule, value);

    while (size < room && size < RING_MOST_SIZE) {
        size *= 2;
    }
    snprintf(value->text, sizeof(value->text), "%zu", size);
    return error;
}

static const char *network_transports(void)
{
    if (state_of("MV2_USE_ONLY_UD") == 1) {
        return "skiff_ud,skiff_mc";
    }
    return state_of("MV2_USE_UD_HYBRID") == 0 ? "skiff_rc,skiff_mc" : "skiff";
}

static int from_transports(const rule_t *rule, skiff_text_t *value)
{
    int error = from_switch(rule, value);

    if (value->text[0] != '\0') {
        snprintf(value->text, sizeof(value->text), "%s,%sself", network_transports(),
                 state_of("MV2_USE_SHARED_MEM") == 0 ? "" : "sm,");
    }
    return error;
}

/* MVAPICH2 separates adapters by colons. A number behind one is taken for a port, as in UCX. */
static int from_adapters(const rule_t *rule, skiff_text_t *value)
{
    skiff_text_t names;
    bool found = false;

    *value = typed(rule->variable);
    for (char *colon = value->text; (colon = strchr(colon, ':')) != NULL; colon++) {
        *colon = colon[1] >= '0' && colon[1] <= '9' ? ':' : ',';
    }
    names = *value;
    for (char *rest = names.text; rest != NULL;) {
        found |= skiff_plugin_has_port(strsep(&rest, ","), NULL);
    }
    return found ? MPI_SUCCESS
                 : skiff_error(MPI_ERR_OTHER,
                               "%s=%s names no adapter with a port that is up: skiff-info lists "
                               "those of this host",
                               rule->variable, typed(rule->variable).text);
}

#define NO_RINGS                            ": to do without rings, set MV2_USE_RDMA_FAST_PATH=0"
#define SWITCH(translate, off, on)          translate, .states = {off, on}
#define RANGE(translate, low, high, advice) translate, .min = (low), .max = (high), .hint = (advice)

static const rule_t rules[] = {
    {"MV2_USE_RDMA_FAST_PATH", "UCX_SKIFF_RC_FAST_PATH", SWITCH(from_switch, "n", "y")},
    {"MV2_RDMA_FAST_PATH_BUF_SIZE", RING_MESSAGE, RANGE(from_number, 8, 32768, NO_RINGS)},
    {"MV2_RDMA_FAST_PATH_BUF_SIZE", "UCX_SKIFF_RC_RING_SIZE",
     RANGE(from_slots, 8, 32768, NO_RINGS)},
    {"MV2_NUM_RDMA_BUFFER", "UCX_SKIFF_RC_RING_SIZE", RANGE(from_slots, 1, 65536, NO_RINGS)},
    {"MV2_IBA_EAGER_THRESHOLD", "UCX_RNDV_THRESH", RANGE(from_number, 0, INT_MAX, "")},
    {"MV2_USE_MCAST", "UCX_SKIFF_BCAST", SWITCH(from_switch, "tree", "auto")},
    {"MV2_MCAST_NUM_NODES_THRESHOLD", "UCX_SKIFF_BCAST_MCAST_MIN_NODES",
     RANGE(from_nodes, 0, 1000000000, "")},
    {"MV2_MCAST_BCAST_MAX_MSG", "UCX_SKIFF_BCAST_MCAST_MAX_SIZE",
     RANGE(from_number, 0, INT_MAX, "")},
    {"MV2_USE_RDMA_CM", "UCX_SKIFF_RC_CONNECT", SWITCH(from_switch, "auto", "rdmacm")},
    {"MV2_USE_RoCE", "UCX_SKIFF_LINK", SWITCH(from_switch, "", "ethernet")},
    {"MV2_USE_ROCE", "UCX_SKIFF_LINK", SWITCH(from_switch, "", "ethernet")},
    {"MV2_USE_RDMAOE", "UCX_SKIFF_LINK", SWITCH(from_switch, "", "ethernet")},
    {"MV2_USE_RoCE", "UCX_TLS", SWITCH(from_transports, "", "on")},
    {"MV2_USE_ROCE", "UCX_TLS", SWITCH(from_transports, "", "on")},
    {"MV2_USE_RDMAOE", "UCX_TLS", SWITCH(from_transports, "", "on")},
    {"MV2_DEFAULT_GID_INDEX", "UCX_SKIFF_GID_INDEX", RANGE(from_number, 0, 255, "")},
    {"MV2_USE_ONLY_UD", "UCX_TLS", SWITCH(from_transports, "", "on")},
    {"MV2_USE_ONLY_UD", HYBRID_CAP, SWITCH(from_switch, "", "0")},
    {"MV2_USE_UD_HYBRID", "UCX_TLS", SWITCH(from_transports, "on", "on")},
    {"MV2_HYBRID_MAX_RC_CONN", HYBRID_CAP, RANGE(from_number, 0, INT_MAX, "")},
    {"MV2_HYBRID_MAX_RC_CONN", "UCX_TLS", SWITCH(from_transports, "on", "on")},
    {"MV2_USE_SHARED_MEM", "UCX_TLS", SWITCH(from_transports, "on", "")},
    {"MV2_IBA_HCA", "UCX_NET_DEVICES", .translate = from_adapters},
};

#define RULES ucs_static_array_size(rules)

static enum {
    IDLE,
    APPLIED,
    OVERRULED
} outcomes[RULES];

static const char *winners[RULES]; /* the UCX setting that overrules each, or NULL */

/* Or the job would fail at its first message, with a line that names only UCX_TLS. */
static int check_port(void)
{
    for (size_t i = 0; i < RULES; i++) {
        const char *variable = rules[i].variable;

        if (outcomes[i] == APPLIED && rules[i].translate == from_transports &&
            !skiff_plugin_has_port(NULL, NULL)) {
            return skiff_error(MPI_ERR_OTHER,
                               "%s=%s needs a verbs port that is up, and of the kind asked for: "
                               "see skiff-info, or unset it",
                               variable, typed(variable).text);
        }
    }
    return MPI_SUCCESS;
}

static bool is_cap(const rule_t *rule)
{
    return strcmp(rule->variable, "MV2_HYBRID_MAX_RC_CONN") == 0;
}

static bool is_in_play(const rule_t *rule)
{
    bool about_rings = strstr(rule->setting, "_RING_") != NULL;

    return typed(rule->variable).text[0] != '\0' &&
           !(about_rings && state_of("MV2_USE_RDMA_FAST_PATH") == 0) &&
           !(is_cap(rule) && strcmp(network_transports(), "skiff") != 0);
}

static bool is_given(const char *setting)
{
    return skiff_setting_given(setting).text[0] != '\0';
}

/* Whether the user's own UCX_TLS leaves the hybrid out. */
static bool excludes_hybrid(void)
{
    skiff_text_t list = skiff_setting_given("UCX_TLS");
    bool negated = list.text[0] == '^';
    bool named = false;

    for (char *rest = list.text + negated; rest != NULL;) {
        const char *name = strsep(&rest, ",");

        named |= strcmp(name, "skiff") == 0 || strcmp(name, "all") == 0;
    }
    return is_given("UCX_TLS") && named == negated;
}

/* A variable's side effects, such as the ring's size, count only if its main one does. */
static const char *winner_over(const rule_t *rule)
{
    if (strcmp(rule->variable, "MV2_RDMA_FAST_PATH_BUF_SIZE") == 0 && is_given(RING_MESSAGE)) {
        return RING_MESSAGE;
    }
    if (is_cap(rule) && is_given(HYBRID_CAP)) {
        return HYBRID_CAP;
    }
    if (strcmp(rule->setting, HYBRID_CAP) == 0 && excludes_hybrid()) {
        return "UCX_TLS";
    }
    return is_given(rule->setting) ? rule->setting : NULL;
}

int skiff_mvapich_apply(void)
{
    for (size_t i = 0; i < RULES; i++) {
        winners[i] = is_in_play(&rules[i]) ? winner_over(&rules[i]) : NULL;
    }
    for (size_t i = 0; i < RULES; i++) {
        skiff_text_t value = {""};
        int error = is_in_play(&rules[i]) ? rules[i].translate(&rules[i], &value) : MPI_SUCCESS;

        if (winners[i] != NULL) {
            outcomes[i] = error != MPI_SUCCESS || value.text[0] != '\0' ? OVERRULED : IDLE;
        } else if (error != MPI_SUCCESS) {
            return error;
        } else if (value.text[0] != '\0') {
            outcomes[i] = APPLIED;
            if (setenv(rules[i].setting, value.text, 1) != 0) {
                return skiff_out_of_memory();
            }
        }
    }
    return check_port();
}

/* What to do in place of a variable that MVAPICH2 has and Skiff lacks, or NULL. */
static const char *advice_for(const char *variable)
{
    static const char binding[] =
        "the launcher binds ranks. Use mpiexec's -bind-to and --map-by, or srun's --cpu-bind";
    static const char *const advice[][2] = {
        {"MV2_ENABLE_AFFINITY", binding},
        {"MV2_CPU_MAPPING", binding},
        {"MV2_CPU_BINDING_LEVEL", binding},
        {"MV2_CPU_BINDING_POLICY", binding},
        {"MV2_HYBRID_BINDING_POLICY", binding},
        {"MV2_THREADS_PER_PROCESS", binding},
        {"MV2_SHOW_CPU_BINDING", "use mpiexec's --display bind, or srun's --cpu-bind=verbose"},
        {"MV2_MCAST_BCAST_MIN_MSG", "Skiff has no least size for multicast"},
        {"MV2_HYBRID_ENABLE_THRESHOLD",
         "Skiff's hybrid serves jobs of any size. MV2_USE_UD_HYBRID=0 turns it off"},
        {"MV2_USE_CUDA", "Skiff does not support GPU buffers"}};

    for (size_t i = 0; i < ucs_static_array_size(advice); i++) {
        if (strcasecmp(advice[i][0], variable) == 0) {
            return advice[i][1];
        }
    }
    return NULL;
}

/* MVAPICH2 has hundreds of variables, so most unknown names are no mistake. */
static void tell_unknown(const char *variable)
{
    skiff_nearest_t nearest = {.typed = variable};
    const char *advice = advice_for(variable);

    for (size_t i = 0; i < RULES; i++) {
        if (skiff_is_misspelling(variable, rules[i].variable)) {
            skiff_nearest_offer(&nearest, rules[i].variable);
        }
    }
    if (advice != NULL) {
        fprintf(stderr, "skiff: %s is ignored: %s\n", variable, advice);
    } else if (nearest.name.text[0] != '\0') {
        fprintf(stderr, "skiff: %s is ignored: did you mean %s?\n", variable, nearest.name.text);
    } else {
        fprintf(stderr, "skiff: %s is ignored: Skiff has no such setting\n", variable);
    }
}

static void tell_if_ignored(const char *variable)
{
    const char *winner = NULL;
    bool known = false;

    for (size_t i = 0; i < RULES; i++) {
        if (strcmp(rules[i].variable, variable) != 0) {
            continue;
        }
        if (outcomes[i] == APPLIED) {
            return;
        }
        known = true;
        winner = winner == NULL && outcomes[i] == OVERRULED ? winners[i] : winner;
    }
    if (!known) {
        tell_unknown(variable);
    } else if (winner != NULL) {
        fprintf(stderr, "skiff: %s is ignored, since %s is set\n", variable, winner);
    }
}

void skiff_mvapich_tell_ignored(void)
{
    skiff_environment_visit("MV2_", tell_if_ignored);
}

void skiff_mvapich_tell_origins(void)
{
    for (size_t i = 0; i < RULES; i++) {
        if (outcomes[i] == APPLIED) {
            fprintf(stderr, "skiff: %s=%s comes from %s=%s\n", rules[i].setting,
                    getenv(rules[i].setting), rules[i].variable, typed(rules[i].variable).text);
        }
    }
}
