#include "options.h"

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIM_MAX_SETUP_MSEC 60000

#define SIM_AMPLE                                                                                  \
    .max = {                                                                                       \
        .sge = SIM_MAX_SGE, .inline_data = 512, .wr = 16384, .cqe = 1 << 20, .message = 1U << 30}

static const struct sim_profile profiles[] = {
    {.name = "ib", .promises_order = true, .thread_domains = true, .mtu = IBV_MTU_4096, SIM_AMPLE},
    {.name = "roce", .ethernet = true, .mtu = IBV_MTU_1024, SIM_AMPLE},
    {.name = "connectx",
     .vendor_id = 0x02c9,
     .vendor_part_id = 4119, /* ConnectX-5 */
     .mlx5 = true,
     .slow_reads = true,
     .thread_domains = true,
     .mtu = IBV_MTU_4096,
     .max = {.sge = SIM_MAX_SGE,
             .inline_data = 512,
             .wr = 32767,
             .cqe = 1 << 20,
             .message = 1U << 30}},
    {.name = "unordered",
     .late = true,
     .slow_reads = true,
     .thread_domains = true,
     .mtu = IBV_MTU_4096,
     SIM_AMPLE},
    {.name = "minimal",
     .no_srq = true,
     .no_rnr_retry = true,
     .mtu = IBV_MTU_1024,
     .max = {.sge = 1, .wr = 64, .cqe = 8192, .message = 8192}},
    {.name = "iwarp",
     .ethernet = true,
     .iwarp = true,
     .no_ud = true,
     .no_rnr_retry = true,
     .mtu = IBV_MTU_1024,
     SIM_AMPLE},
    {.name = "hfi1",
     .trims_inline = true,
     .mtu = IBV_MTU_4096,
     .max = {.sge = SIM_MAX_SGE, .wr = 16383, .cqe = 0x2fffff, .message = 1U << 30}},
    {.name = "qedr",
     .vendor_id = 0x1077,
     .vendor_part_id = 0x8070,
     .ethernet = true,
     .one_pkey = true,
     .no_ud = true,
     .no_address_handles = true,
     .mtu = IBV_MTU_1024,
     .max = {.sge = 4, .inline_data = 256, .wr = 32767, .cqe = 8388480, .message = 1U << 30}},
    {.name = "efa",
     .vendor_id = 0x1d0f,
     .vendor_part_id = 0xefa0,
     .efa = true,
     .thread_domains = true,
     .one_pkey = true,
     .no_srq = true,
     .mtu = IBV_MTU_4096,
     .max = {.sge = 2, .inline_data = 32, .wr = 4096, .cqe = 32768, .message = 8928}},
};

static const char usage[] =
    "Usage: skiff-sim [OPTIONS] COMMAND [ARGUMENT...]\n"
    "       skiff-sim --link down|up\n"
    "Runs a command and its children with a simulated verbs device, " SIM_DEVICE_NAME "0.\n"
    "Inside that command, --link stops all packets, or lets them pass again.\n"
    "\n"
    "  --profile NAME        ib (default): InfiniBand, and it promises placement order\n"
    "                        roce: Ethernet with GIDs, and no promise of order\n"
    "                        connectx: InfiniBand with mlx5's queues, and no promise of order\n"
    "                        unordered: reads sources late, places writes in any order\n"
    "                        minimal: no SRQ, inline data or wait for a receive; small limits\n"
    "                        iwarp: RC through RDMA-CM only; a send completes before it arrives\n"
    "                        hfi1: Omni-Path; grants no inline room, whatever is asked for\n"
    "                        qedr: RoCE without UD, although it reports address handles\n"
    "                        efa: UD only, by GID; signalled sends; no completion channels\n"
    "  --device PORTS        a device with these ports, as in 4096,down. Each is an MTU, down,\n"
    "                        or broken: active, but it takes no queue pair\n"
    "                        Repeat it for more devices, up to 32 ports in all\n"
    "  --speed NAME          edr (default), hdr, ndr or xdr: what ports report, with 4 lanes\n"
    "  --traffic-class N     on RoCE, show this class in sysfs as Mellanox OFED does\n"
    "  --setup-time MS       sleep this long in each call that needs an adapter's firmware\n"
    "  --in-order            promise placement order, on any profile but unordered\n"
    "  --no-blueflame        give connectx plain doorbells, as in many virtual machines\n"
    "  --counters            print the verb counts of each process when it ends\n"
    "  --loss PERCENT        drop this share of datagrams\n"
    "  --duplicate PERCENT   deliver this share of datagrams twice\n"
    "  --reorder PERCENT     hold this share of datagrams back while later ones pass\n"
    "  --mcast-loss PERCENT  drop this share of a multicast's deliveries\n"
    "  --no-ip               give the device no IP address for RDMA-CM, as without IPoIB\n"
    "  --seed NUMBER         seed the device's random choices (default 1)\n"
    "  --help, --version\n"
    "\n"
    "Times measured on this device are not an adapter's.\n";

static struct sim_profile parse_profile(const char *name)
{
#ifndef HAVE_MLX5DV
    if (strcmp(name, "connectx") == 0) {
        error(SIM_EXIT_USAGE, 0,
              "the connectx profile needs mlx5dv.h: install rdma-core's, and build Skiff again");
    }
#endif
    for (size_t i = 0; i < sizeof(profiles) / sizeof(profiles[0]); i++) {
        if (strcmp(name, profiles[i].name) == 0) {
            return profiles[i];
        }
    }
    error(SIM_EXIT_USAGE, 0,
          "there is no profile '%s': use ib, roce, connectx, unordered, minimal, iwarp, hfi1, qedr "
          "or efa",
          name);
    return profiles[0];
}

static double parse_share(const char *option, const char *text)
{
    char *end;
    double percent = strtod(text, &end);

    if (end == text || (*end != '\0' && strcmp(end, "%") != 0) ||
        !(percent >= 0 && percent <= 100)) {
        error(SIM_EXIT_USAGE, 0, "%s takes a percentage from 0 to 100, not '%s'", option, text);
    }
    return percent / 100;
}

static uint64_t parse_seed(const char *text)
{
    char *end;
    uint64_t seed;

    errno = 0;
    seed = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0' || errno != 0) {
        error(SIM_EXIT_USAGE, 0, "--seed takes a whole number below 2^64, not '%s'", text);
    }
    return seed;
}

static uint64_t parse_setup_time(const char *text)
{
    char *end;
    double msec = strtod(text, &end);

    if (end == text || *end != '\0' || !(msec >= 0 && msec <= SIM_MAX_SETUP_MSEC)) {
        error(SIM_EXIT_USAGE, 0,
              "--setup-time takes milliseconds from 0 to %d, as in 0.5, not '%s'",
              SIM_MAX_SETUP_MSEC, text);
    }
    return (uint64_t)(msec * 1e6);
}

static enum sim_speed parse_speed(const char *text)
{
    static const struct {
        const char *name;
        enum sim_speed speed;
    } speeds[] = {{"edr", SIM_SPEED_EDR},
                  {"hdr", SIM_SPEED_HDR},
                  {"ndr", SIM_SPEED_NDR},
                  {"xdr", SIM_SPEED_XDR}};

#ifndef HAVE_STRUCT_IBV_PORT_ATTR_ACTIVE_SPEED_EX
    if (strcmp(text, "xdr") == 0) {
        error(SIM_EXIT_USAGE, 0,
              "this verbs.h cannot report XDR: install a newer rdma-core, and build Skiff again");
    }
#endif
    for (size_t i = 0; i < sizeof(speeds) / sizeof(speeds[0]); i++) {
        if (strcmp(text, speeds[i].name) == 0) {
            return speeds[i].speed;
        }
    }
    error(SIM_EXIT_USAGE, 0, "--speed takes edr, hdr, ndr or xdr, not '%s'", text);
    return SIM_SPEED_EDR;
}

static int parse_traffic_class(const char *text)
{
    char *end;
    unsigned long value = strtoul(text, &end, 10);

    if (*text < '0' || *text > '9' || *end != '\0' || value > UINT8_MAX) {
        error(SIM_EXIT_USAGE, 0, "--traffic-class takes a whole number from 0 to 255, not '%s'",
              text);
    }
    return (int)value;
}

static int parse_mtu(const char *word)
{
    static const char *const mtus[] = {"down", "256", "512", "1024", "2048", "4096"};

    for (int mtu = 0; mtu <= IBV_MTU_4096; mtu++) {
        if (strcmp(word, mtus[mtu]) == 0) {
            return mtu;
        }
    }
    error(SIM_EXIT_USAGE, 0, "a port is broken, 256, 512, 1024, 2048, 4096 or down, not '%s'",
          word);
    return 0;
}

static void parse_device(struct sim_options *options, char *ports)
{
    unsigned count = options->port_count;
    struct sim_port port = {.device = count != 0 ? options->ports[count - 1].device + 1 : 0};

    for (const char *word; (word = strsep(&ports, ",")) != NULL;) {
        port.broken = strcmp(word, "broken") == 0;
        port.mtu = port.broken ? IBV_MTU_4096 : parse_mtu(word);
        if (options->port_count == SIM_MAX_PORTS) {
            error(SIM_EXIT_USAGE, 0, "all devices together have at most %d ports", SIM_MAX_PORTS);
        }
        port.number++;
        options->ports[options->port_count++] = port;
    }
}

static enum sim_link parse_link(const char *text)
{
    if (strcmp(text, "up") != 0 && strcmp(text, "down") != 0) {
        error(SIM_EXIT_USAGE, 0, "--link takes up or down, not '%s'", text);
    }
    return strcmp(text, "up") == 0 ? SIM_LINK_UP : SIM_LINK_DOWN;
}

static void parse_option(struct sim_command *command, int option)
{
    struct sim_options *options = &command->options;

    switch (option) {
    case 'p':
        options->profile = parse_profile(optarg);
        break;
    case 'D':
        parse_device(options, optarg);
        break;
    case 'L':
        command->link = parse_link(optarg);
        break;
    case 'c':
        options->counters = true;
        break;
    case 'l':
        options->loss = parse_share("--loss", optarg);
        break;
    case 'd':
        options->duplicate = parse_share("--duplicate", optarg);
        break;
    case 'r':
        options->reorder = parse_share("--reorder", optarg);
        break;
    case 'm':
        options->mcast_loss = parse_share("--mcast-loss", optarg);
        break;
    case 'n':
        options->no_ip = true;
        break;
    case 'b':
        options->no_blueflame = true;
        break;
    case 'o':
        command->in_order = true;
        break;
    case 's':
        options->seed = parse_seed(optarg);
        break;
    case 'T':
        options->setup_time = parse_setup_time(optarg);
        break;
    case 'S':
        options->speed = parse_speed(optarg);
        break;
    case 't':
        command->traffic_class = parse_traffic_class(optarg);
        break;
    case 'h':
        fputs(usage, stdout);
        exit(0);
    case 'v':
        puts("skiff-sim " PACKAGE_VERSION);
        exit(0);
    default:
        error(SIM_EXIT_USAGE, 0, "see 'skiff-sim --help' for the options");
    }
}

/* Fills in what depends on both the ports and the profile, which may come in either order. */
static void complete_ports(struct sim_options *options)
{
    const struct sim_profile *profile = &options->profile;

    if (options->port_count == 0) {
        options->ports[options->port_count++] = (struct sim_port){.number = 1, .mtu = profile->mtu};
    }
    for (unsigned i = 0; i < options->port_count; i++) {
        struct sim_port *port = &options->ports[i];

        if (profile->efa && port->number > 1) {
            error(SIM_EXIT_USAGE, 0,
                  "an efa device has one port: repeat --device for more devices");
        }

        /* EFA's MTU is larger than any that enum ibv_mtu can name. */
        port->mtu_bytes =
            profile->efa && port->mtu == IBV_MTU_4096 ? profile->max.message : 128U << port->mtu;
    }
}

struct sim_command sim_command_parse(int argc, char **argv)
{
    static const struct option known[] = {{"profile", required_argument, NULL, 'p'},
                                          {"device", required_argument, NULL, 'D'},
                                          {"link", required_argument, NULL, 'L'},
                                          {"counters", no_argument, NULL, 'c'},
                                          {"loss", required_argument, NULL, 'l'},
                                          {"duplicate", required_argument, NULL, 'd'},
                                          {"reorder", required_argument, NULL, 'r'},
                                          {"mcast-loss", required_argument, NULL, 'm'},
                                          {"no-ip", no_argument, NULL, 'n'},
                                          {"no-blueflame", no_argument, NULL, 'b'},
                                          {"in-order", no_argument, NULL, 'o'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"setup-time", required_argument, NULL, 'T'},
                                          {"speed", required_argument, NULL, 'S'},
                                          {"traffic-class", required_argument, NULL, 't'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    struct sim_command command = {
        .options = {.profile = profiles[0], .seed = 1, .speed = SIM_SPEED_EDR},
        .traffic_class = -1};
    int option;

    while ((option = getopt_long(argc, argv, "+h", known, NULL)) != -1) {
        parse_option(&command, option);
    }
    if (command.link != SIM_LINK_UNCHANGED && argc > 3) {
        error(SIM_EXIT_USAGE, 0, "--link takes no other option, and no command");
    }
    if (command.link == SIM_LINK_UNCHANGED && optind == argc) {
        error(SIM_EXIT_USAGE, 0, "name a command to run, as in 'skiff-sim ibv_devinfo'");
    }
    if (command.in_order && command.options.profile.late) {
        error(SIM_EXIT_USAGE, 0, "the unordered profile cannot promise order: drop --in-order");
    }
    if (command.traffic_class >= 0 &&
        (!command.options.profile.ethernet || command.options.profile.iwarp)) {
        error(SIM_EXIT_USAGE, 0, "--traffic-class needs a RoCE device: add --profile roce");
    }
    command.options.profile.promises_order |= command.in_order;
    command.options.no_ip |= command.options.profile.efa;
    complete_ports(&command.options);
    command.words = &argv[optind];
    return command;
}
