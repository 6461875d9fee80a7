/* Reduce up a binomial tree. Allreduce sends the result down it again, so all ranks get one value.
 */
#include "coll.h"

#include <stdlib.h>
#include <string.h>

#define SKIFF_TO_ALL (-1)

static void reduce_schedule(skiff_schedule_t *schedule, skiff_reducer_t reducer, void *sum,
                            void *incoming, size_t size, int root)
{
    skiff_tree_t tree = skiff_tree(skiff_team_of(schedule->comm), root, 2);

    for (int distance = 1; distance < tree.span && tree.place + distance < tree.team.size;
         distance *= 2) {
        skiff_schedule_recv(schedule, skiff_team_rank(&tree.team, distance), incoming, size);
        skiff_schedule_reduce(schedule, reducer, sum, incoming, size);
    }
    if (tree.place != 0) {
        skiff_schedule_send(schedule, skiff_team_rank(&tree.team, -tree.span), sum, size);
        skiff_schedule_wait(schedule);
    }
}

void skiff_allreduce_schedule(skiff_schedule_t *schedule, skiff_reducer_t reducer, void *sum,
                              void *incoming, size_t size)
{
    reduce_schedule(schedule, reducer, sum, incoming, size, 0);
    skiff_tree_bcast_schedule(schedule, skiff_team_of(schedule->comm), sum, size, 0);
}

static int reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  int root, skiff_comm_t *comm)
{
    bool gets_result = root == SKIFF_TO_ALL || root == comm->rank;
    skiff_schedule_t *schedule;
    skiff_reducer_t reducer;
    skiff_data_t operand;
    skiff_data_t result;
    char *scratch;
    void *sum;
    int error;

    /* Only predefined datatypes have operators, so neither buffer gets a packed copy. */
    if ((error = skiff_op_get(op, datatype, &reducer)) != MPI_SUCCESS ||
        (error =
             skiff_data_open(&operand, gets_result && sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf,
                             count, datatype, true)) != MPI_SUCCESS ||
        (gets_result &&
         (error = skiff_data_open(&result, recvbuf, count, datatype, false)) != MPI_SUCCESS) ||
        operand.size == 0) {
        return error;
    }
    scratch = malloc(operand.size * (gets_result ? 1 : 2));
    if (scratch == NULL) {
        return skiff_out_of_memory();
    }
    sum = gets_result ? result.bytes : scratch + operand.size;
    memmove(sum, operand.bytes, operand.size);

    error = skiff_schedule_create(comm, &schedule);
    if (error == MPI_SUCCESS) {
        if (root == SKIFF_TO_ALL) {
            skiff_allreduce_schedule(schedule, reducer, sum, scratch, operand.size);
        } else {
            reduce_schedule(schedule, reducer, sum, scratch, operand.size, root);
        }
        error = skiff_schedule_run(schedule);
    }
    free(scratch);
    return error;
}

int skiff_allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    skiff_comm_t *comm)
{
    return reduce(sendbuf, recvbuf, count, datatype, op, SKIFF_TO_ALL, comm);
}

int PMPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                int root, MPI_Comm comm)
{
    SKIFF_MPI_ENTER;
    skiff_comm_t *group;
    int error = skiff_comm_get(comm, &group);

    if (error == MPI_SUCCESS &&
        (error = skiff_comm_check_rank(group, root, MPI_ERR_ROOT)) == MPI_SUCCESS) {
        error = reduce(sendbuf, recvbuf, count, datatype, op, root, group);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Reduce);

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    SKIFF_MPI_ENTER;
    skiff_comm_t *group;
    int error = skiff_comm_get(comm, &group);

    if (error == MPI_SUCCESS) {
        error = skiff_allreduce(sendbuf, recvbuf, count, datatype, op, group);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Allreduce);
