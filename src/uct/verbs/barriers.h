/*
 * Every memory barrier between Skiff and a device. Verbs has its own for what it posts and polls.
 * These are for the rings, and for the queues that Skiff drives itself on mlx5.
 *
 * A device is outside Arm's inner shareable domain, so the C11 fences are too weak there. On x86-64
 * ordinary loads and stores keep their order, and only write-combining stores need an instruction.
 */
#ifndef SKIFF_VERBS_BARRIERS_H
#define SKIFF_VERBS_BARRIERS_H

#if defined(__x86_64__) || defined(__aarch64__)
#define SKIFF_HAVE_MMIO_BARRIERS 1
#else
#define SKIFF_HAVE_MMIO_BARRIERS 0
#endif

/*
 * Follows the load that shows that the device has written something: a CQE's owner bit, or the last
 * part of a ring record. Without it, later loads could run first and see the old contents. It also
 * keeps later stores behind earlier loads, so that a CQE is read before it is given back.
 */
static inline void skiff_barrier_from_device(void)
{
#if defined(__aarch64__)
    __asm__ volatile("dmb oshld" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

/*
 * Precedes the store to a doorbell record. The device may read that record at any time, and must
 * then find the WQE, and the data that it points to, complete in memory.
 */
static inline void skiff_barrier_to_device(void)
{
#if defined(__aarch64__)
    __asm__ volatile("dmb oshst" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

/*
 * Stands on both sides of the stores to a doorbell register, which is write-combining memory.
 *
 * Before them, it keeps them from passing the doorbell record, which the device reads when it gets
 * the doorbell. After them, it sends them to the device at once. They could otherwise wait in the
 * processor, merge with the next doorbell's, or be passed by one from the next thread that posts.
 */
static inline void skiff_barrier_mmio(void)
{
#if defined(__x86_64__)
    __asm__ volatile("sfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb st" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST); /* not proven, so no doorbell is rung there */
#endif
}

#endif
