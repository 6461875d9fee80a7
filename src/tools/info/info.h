/*
 * skiff-info asks the plugin that it was installed with. The two are one build, so the tool may
 * read the plugin's structs behind the handles that UCT gives it.
 */
#ifndef SKIFF_INFO_H
#define SKIFF_INFO_H

#include "uct/verbs/port.h"

#include <net/if.h>

#define INFO_EXIT_NO_RDMA 1
#define INFO_EXIT_USAGE   2

typedef struct {
    char text[1024];
} info_text_t;

/* output.c: a line is printed only without --json, and the rest only with it. */
extern bool info_json;

info_text_t info_format(const char *format, ...) UCS_F_PRINTF(1, 2);
void info_line(const char *label, const char *format, ...) UCS_F_PRINTF(2, 3);
void info_json_open(const char *key, char bracket); /* the key is NULL outside an object */
void info_json_close(char bracket);
void info_json_string(const char *key, const char *value); /* null if it is empty */
void info_json_number(const char *key, double value);      /* null if it is not finite */
void info_json_bool(const char *key, bool value);

/* problems.c: they are kept for the end. One with no cause, or a known one in more or fewer words,
 * is dropped. */
void info_problem(const char *subject, const char *cause, const char *remedy);
void info_problems_print(void);
_Noreturn void info_problems_exit(const char *cause); /* with that one, or else the last */

/* log.c: keeps UCX's log, from now on and down to that level. */
void info_log_start(ucs_log_level_t level);
info_text_t info_log_find(const char *start);    /* the kept lines that start so */
info_text_t info_log_cause(ucs_status_t status); /* all of them, or else the status */

/* plugin.c: returns NULL, and notes the problem, unless the plugin is in UCX. */
uct_component_h info_plugin_load(void);
const char *info_plugin_path(void);

/* ports.c */
typedef struct {
    skiff_port_t super;    /* its address is set only if there is no obstacle */
    info_text_t obstacle;  /* why no transport can use it */
    info_text_t ip;        /* by which RDMA-CM knows it */
    const char *no_ip;     /* why it has none */
    char netdev[IFNAMSIZ]; /* that has the address */
} info_port_t;

/* Visits each port of each device, whatever its state, and notes the problems that it has. */
void info_ports_visit(uct_component_h component, void (*visit)(const info_port_t *, void *),
                      void *arg);
const char *info_port_state(const info_port_t *port);

/* probe.c: opens a transport on a port, and sends a message through it to this process. */
typedef struct {
    bool works;
    info_text_t reason;  /* if not */
    const char *connect; /* all from here on is skiff_rc's, and NULL or false for the others */
    bool ring;
    bool ordered;
    bool direct;
    bool atomics;
    info_text_t why_verbs;
} info_probe_t;

info_probe_t info_probe(const info_port_t *port, const char *transport);

/* job.c: starts UCP as a rank would. It returns whether that worked, or notes the problem. */
bool info_job_start(void);
bool info_job_allows(const char *transport, const char *port);

/* link.c */
typedef struct {
    const char *option; /* for --fabric */
    const char *name;
    const char *headers;
    unsigned overhead; /* bytes on the wire beside a packet's data */
    unsigned in_mtu;   /* of those, the ones that count towards the MTU */
} info_fabric_t;

typedef struct {
    enum skiff_network network;
    const skiff_lane_t *lane; /* NULL if only the data rate is known */
    unsigned width;
    double rate; /* Gb/s after encoding; 0 if it is not known */
    unsigned mtu;
    bool grh;                 /* on InfiniBand */
    unsigned pcie_generation; /* 0 if it is not known */
    unsigned pcie_width;
} info_link_t;

/* In MB/s, each from the one before; but pcie stands alone, and is infinite if it is not known. */
typedef struct {
    double signalling;
    double data;
    double payload;
    double pcie;
    double ceiling;
    unsigned packet_data; /* bytes */
    unsigned packet_overhead;
} info_rates_t;

#define INFO_PCIE_GENERATIONS 6

extern const info_fabric_t info_fabrics[SKIFF_NETWORK_IWARP_IPV6 + 1];

info_link_t info_link_of_port(const info_port_t *port);
void info_link_set_lanes(info_link_t *link, const skiff_lane_t *lane, unsigned width);
void info_link_set_ethernet(info_link_t *link, double rate, unsigned width); /* width may be 0 */
info_text_t info_link_text(const info_link_t *link);
info_text_t info_link_pcie_text(const info_link_t *link);
info_rates_t info_link_rates(const info_link_t *link);

/* The two commands return the exit status. An option that was not given is NULL. */
typedef struct {
    const char *device;
    const char *link;
    const char *fabric;
    const char *width;
    const char *mtu;
    const char *pcie;
    const char *measured;
} info_limit_options_t;

int info_check(void);
int info_limit(const info_limit_options_t *options);

#endif
