# Hands numbered tasks to whichever threads are free. A step lasts well under a millisecond, so
# threads spin rather than sleep; none waits for another unless that one is holding a task.

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    int SEQUENTIAL "__ATOMIC_SEQ_CST"
    int64_t atomic_load "__atomic_load_n"(int64_t *value, int order)
    int64_t atomic_add "__atomic_add_fetch"(int64_t *value, int64_t amount, int order)
    bint atomic_swap "__sync_bool_compare_and_swap"(int64_t *value, int64_t old, int64_t new)

cdef enum:
    SPINS = 2048  # before a waiting thread lets others use its core

cdef struct Crew:  # running counts of tasks
    int64_t offered, taken, done
    int64_t first  # of the current round
    int64_t dismissed


cdef inline void offer(Crew *crew, Py_ssize_t n_tasks) noexcept nogil:
    crew.first = crew.offered
    atomic_add(&crew.offered, n_tasks, SEQUENTIAL)


cdef inline Py_ssize_t take(Crew *crew, bint leader) noexcept nogil:
    """Wait for a task. -1 tells the leader that the round is done, and the others to leave."""
    cdef int64_t task, spins = 0
    while True:
        task = atomic_load(&crew.taken, SEQUENTIAL)
        if task < atomic_load(&crew.offered, SEQUENTIAL):
            if atomic_swap(&crew.taken, task, task + 1):
                return task - crew.first
        elif leader and atomic_load(&crew.done, SEQUENTIAL) == crew.offered:
            return -1
        elif atomic_load(&crew.dismissed, SEQUENTIAL):
            return -1
        spins += 1
        if spins > SPINS:
            sched_yield()
