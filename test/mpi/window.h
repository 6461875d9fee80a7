// A window of any flavour over an array, for the tests of one-sided communication.
#ifndef SKIFF_TEST_WINDOW_H
#define SKIFF_TEST_WINDOW_H

#include "world.h"

template <typename Item> class Window
{
public:
    // The items start as 0. A shared window has the ranks of one host, and any other all ranks.
    Window(int flavor, size_t count) : flavor_(flavor)
    {
        MPI_Aint bytes = count * sizeof(Item);

        comm = flavor == MPI_WIN_FLAVOR_SHARED ? ASK(MPI_Comm_split_type, MPI_COMM_WORLD,
                                                     MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL)
                                               : ASK(MPI_Comm_dup, MPI_COMM_WORLD);
        rank = ASK(MPI_Comm_rank, comm);
        size = ASK(MPI_Comm_size, comm);
        next = (rank + 1) % size;
        previous = (rank + size - 1) % size;
        bases_.resize(size);
        if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
            win = ASK(MPI_Win_allocate, bytes, sizeof(Item), MPI_INFO_NULL, comm, &items);
        } else if (flavor == MPI_WIN_FLAVOR_SHARED) {
            win = ASK(MPI_Win_allocate_shared, bytes, sizeof(Item), MPI_INFO_NULL, comm, &items);
        } else {
            own_.resize(count);
            items = own_.data();
            expose(bytes);
        }
        memset(static_cast<void *>(items), 0, bytes);
        EXPECT_OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
        meet();
    }

    ~Window()
    {
        meet();
        if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC) {
            EXPECT_OK(MPI_Win_detach(win, items));
        }
        EXPECT_OK(MPI_Win_free(&win));
        EXPECT_EQ(win, MPI_WIN_NULL);
        EXPECT_OK(MPI_Comm_free(&comm));
    }

    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;

    // The displacement of a target's item.
    MPI_Aint at(int target, size_t index) const
    {
        return flavor_ == MPI_WIN_FLAVOR_DYNAMIC ? bases_[target] + index * sizeof(Item) : index;
    }

    void meet() const { EXPECT_OK(MPI_Barrier(comm)); }

    // Once all ranks have ended their epochs, this one may read its items.
    void settle() const
    {
        meet();
        EXPECT_OK(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
        EXPECT_OK(MPI_Win_unlock(rank, win));
    }

    // The caller frees it.
    MPI_Group group_of(std::vector<int> ranks) const
    {
        MPI_Group all = ASK(MPI_Win_get_group, win);
        MPI_Group some;

        std::sort(ranks.begin(), ranks.end());
        ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
        some = ASK(MPI_Group_incl, all, static_cast<int>(ranks.size()), ranks.data());
        EXPECT_OK(MPI_Group_free(&all));
        return some;
    }

    MPI_Win win = MPI_WIN_NULL;
    MPI_Comm comm;
    Item *items = nullptr;
    int rank;
    int size;
    int next;
    int previous;

private:
    void expose(MPI_Aint bytes)
    {
        MPI_Aint base = ASK(MPI_Get_address, items);

        if (flavor_ == MPI_WIN_FLAVOR_CREATE) {
            win = ASK(MPI_Win_create, items, bytes, sizeof(Item), MPI_INFO_NULL, comm);
            return;
        }
        win = ASK(MPI_Win_create_dynamic, MPI_INFO_NULL, comm);
        EXPECT_OK(MPI_Win_attach(win, items, bytes));
        EXPECT_OK(MPI_Allgather(&base, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, comm));
    }

    int flavor_;
    std::vector<Item> own_;
    std::vector<MPI_Aint> bases_;
};

class WindowTest : public MpiTest, public testing::WithParamInterface<int>
{
};

inline std::string flavor_name(const testing::TestParamInfo<int> &flavor)
{
    return std::vector<std::string>{"Created", "Allocated", "Dynamic", "Shared"}.at(flavor.index);
}

#define SKIFF_ON_ALL_FLAVORS(suite)                                                                \
    INSTANTIATE_TEST_SUITE_P(Flavor, suite,                                                        \
                             testing::Values(MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,       \
                                             MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED),       \
                             flavor_name)

// A vector type, committed.
inline MPI_Datatype strided(MPI_Datatype item, int count, int length, int stride)
{
    MPI_Datatype type = ASK(MPI_Type_vector, count, length, stride, item);

    EXPECT_OK(MPI_Type_commit(&type));
    return type;
}

#endif
