// conda-forge's mpi4py, which was built for MPICH.
#include "shell.h"

namespace
{

class Mpi4py : public ShellTest
{
protected:
    std::string python(const std::string &arguments) const
    {
        return succeed("UCX_TLS=skiff_rc skiff-sim prterun -n 3 skiff-preload "
                       "$SKIFF_TEST_DEPS/mpi4py/bin/python " +
                       arguments);
    }
};

} // namespace

TEST_F(Mpi4py, SendsObjectsReducesArraysAndUsesAWindow)
{
    write("job.py", R"(
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
names = world.gather({"rank": world.rank})
total = numpy.full(1000, world.rank + 1.0)
world.Allreduce(MPI.IN_PLACE, total)

counter = numpy.zeros(1, "i8")
window = MPI.Win.Create(counter, comm=world)
ticket = numpy.zeros(1, "i8")
window.Lock(0, MPI.LOCK_SHARED)
window.Fetch_and_op(numpy.ones(1, "i8"), ticket, 0)
window.Unlock(0)
tickets = world.gather(int(ticket[0]))
window.Free()
if world.rank == 0:
    print(MPI.Get_library_version().split()[0], names[2], total[999], sorted(tickets), counter[0])
)");
    EXPECT_TRUE(contains(python("job.py"), "Skiff {'rank': 2} 6.0 [0, 1, 2] 3"));
}

TEST_F(Mpi4py, RunsFuturesInTheirStaticMode)
{
    write("job.py", R"(
from mpi4py import MPI
from mpi4py.futures import MPIPoolExecutor

def square(number):
    return number * number, MPI.COMM_WORLD.rank, MPI.Get_library_version().split()[0]

if __name__ == "__main__":
    with MPIPoolExecutor() as pool:
        squares, ranks, libraries = zip(*pool.map(square, range(100)))
    print(sum(squares), 0 in ranks, set(libraries))
)");
    EXPECT_TRUE(contains(python("-m mpi4py.futures job.py"), "328350 False {'Skiff'}"));
}
