// Stands between the plugin and any device: it counts verbs objects, and fails a chosen call.
#ifndef SKIFF_TEST_CALLS_H
#define SKIFF_TEST_CALLS_H

#include <cerrno>
#include <string>

// Of the calls from now on, the one with this number fails. They count from 1; 0 is for none.
void fail_call(long number, int error_of_post = ENOMEM);

// Its name, once it has come.
std::string failed_call();

// Which doorbells of the mlx5 queues that are given out from now on lead nowhere.
enum class Doorbell {
    NONE,
    OF_QPS,
    OF_CQS
};
extern Doorbell broken_doorbell;

// Registrations and deregistrations.
long region_calls_of_this_thread();

// RDMA reads that have been posted through verbs, since the process began.
long reads_posted();

// The length of the first buffer of the last one.
size_t last_read_length();

// Verbs and RDMA-CM objects, descriptors, and pages that were mapped for registration.
struct Holdings {
    long objects;
    long descriptors;
    long pages;
};

Holdings holdings();

// Expects that the process has no more than it had.
void expect_no_leak(const Holdings &before);

#endif
