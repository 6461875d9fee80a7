/*
 * The functions that touch the bytes of each message. am.c and progress.c are compiled for any
 * processor, and on x86-64 a second time for AVX2.
 */
#ifndef SKIFF_RC_DATA_PATH_H
#define SKIFF_RC_DATA_PATH_H

#include "uct/verbs/base.h"

/* Each fills in its operations. direct says how the interface posts. */
void skiff_rc_set_am_ops(uct_iface_ops_t *ops, bool direct);
void skiff_rc_set_am_ops_avx2(uct_iface_ops_t *ops, bool direct);

unsigned skiff_rc_progress(uct_iface_h iface);
unsigned skiff_rc_progress_avx2(uct_iface_h iface);

#endif
