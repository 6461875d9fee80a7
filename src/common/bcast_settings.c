#include "bcast_settings.h"

#include "setting_types.h"

#define FIELD(name) offsetof(skiff_bcast_config_t, name)

static const char *mode_names[] = {
    [SKIFF_BCAST_AUTO] = "auto", [SKIFF_BCAST_MCAST] = "mcast", [SKIFF_BCAST_TREE] = "tree", NULL};

static ucs_config_field_t table[] = {
    {"BCAST", "auto",
     "How MPI_Bcast and MPI_Ibcast reach other nodes. All ranks must have the same\n"
     "value for this and every UCX_SKIFF_BCAST_ setting.\n"
     " auto  - by multicast within the cut-offs, if UCX_TLS allows skiff or skiff_mc.\n"
     " mcast - by multicast at every size and node count.\n"
     " tree  - by point-to-point messages.",
     FIELD(mode), SKIFF_CONFIG_ENUM(mode_names)},

    {"BCAST_MCAST_MAX_SIZE", "16k", "With auto, the largest message that goes by multicast.",
     FIELD(mcast_max_size), SKIFF_CONFIG_SIZE},

    {"BCAST_MCAST_MIN_NODES", "8", "With auto, the fewest nodes that use multicast.",
     FIELD(mcast_min_nodes), SKIFF_CONFIG_COUNT},

    {"BCAST_MCAST_AFTER", "16",
     "With auto, the broadcasts within those cut-offs that a communicator sends by\n"
     "the tree before it joins a group.",
     FIELD(mcast_after), SKIFF_CONFIG_COUNT},

    {"BCAST_PROBE_TIME", "500ms", "How long a new group may deliver nothing before it is given up.",
     FIELD(probe_time), SKIFF_CONFIG_TIME},

    {"BCAST_RADIX", "4", "Radix of the tree for messages up to 4 KiB. Longer ones use 2.",
     FIELD(radix), SKIFF_CONFIG_COUNT},

    {"BCAST_SCATTER_MIN_SIZE", "128k",
     "The smallest message that is scattered and gathered, not sent down a tree.",
     FIELD(scatter_min_size), SKIFF_CONFIG_SIZE},

    {0}};

ucs_config_global_list_entry_t skiff_bcast_config_entry = {.name = "Skiff's MPI broadcast",
                                                           .prefix = "SKIFF_",
                                                           .table = table,
                                                           .size = sizeof(skiff_bcast_config_t)};
