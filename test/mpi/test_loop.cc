// The loops that a datatype is flattened into, against a plain list of where its bytes lie.
#include "common/random.h"

extern "C" {
#include "mpi/datatype/datatype.h"
}

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>

namespace
{

struct Shape {
    skiff_type_t type = {};
    std::vector<skiff_block_t> blocks;
    std::vector<MPI_Aint> places; // of each packed byte of one item
};

class Loops : public testing::Test
{
protected:
    static constexpr size_t MOST_BYTES = 5000;

    void TearDown() override { clear(); }

    void clear()
    {
        for (Shape &shape : shapes) {
            free(shape.type.loops);
        }
        shapes.clear();
    }

    MPI_Aint pick(int low, int high) { return low + MPI_Aint(random.between(0, high - low)); }

    // Of every size that has a copy of its own.
    Shape &run()
    {
        Shape &shape = shapes.emplace_back();
        MPI_Aint size = random.percent(70) ? 1 << pick(0, 4) : pick(1, 140);

        shape.type.size = shape.type.bounds.extent = shape.type.true_bounds.extent = size;
        shape.type.solid = shape.type.dense = true;
        shape.type.alignment = shape.type.element_count = 1;
        shape.places.resize(size);
        std::iota(shape.places.begin(), shape.places.end(), 0);
        return shape;
    }

    static void append(Shape &shape, const Shape &old, skiff_block_t block)
    {
        for (MPI_Aint i = 0; i < block.repeats * block.length; i++) {
            for (MPI_Aint place : old.places) {
                shape.places.push_back(block.start + i / block.length * block.stride +
                                       i % block.length * old.type.bounds.extent + place);
            }
        }
        shape.blocks.push_back(block);
    }

    // Blocks may be empty, abut, repeat at even steps, overlap and go backwards.
    Shape &any(int depth) // NOLINT(misc-no-recursion)
    {
        if (depth == 0) {
            return run();
        }
        Shape *old = &any(depth - 1);
        Shape &shape = shapes.emplace_back();
        skiff_block_t block = {&old->type, pick(-50, 50), 0, pick(1, 3), 1};
        MPI_Aint step = random.percent(50) ? pick(-300, 300) : 0;

        for (MPI_Aint count = random.percent(40) ? 1 : pick(2, 20); count > 0; count--) {
            if (step == 0 && !shape.blocks.empty()) {
                old = random.percent(30) ? &any(pick(0, depth - 1)) : old;
                block = {&old->type, random.percent(30) ? shape.places.back() + 1 : pick(-900, 900),
                         0, pick(0, 3), 1};
            }
            if (random.percent(30) && (step == 0 || shape.blocks.empty())) {
                block.repeats = pick(1, 9);
                block.stride = old->type.bounds.extent * pick(-4, 4) + pick(0, 1) * pick(0, 9);
            }
            if (shape.places.empty() ||
                shape.places.size() + old->places.size() * 27 < MOST_BYTES) {
                append(shape, *old, block);
            }
            block.start += step;
        }
        shape.type.blocks = shape.blocks.data();
        shape.type.block_count = MPI_Count(shape.blocks.size());
        EXPECT_EQ(skiff_type_measure(&shape.type, false), MPI_SUCCESS);
        if (random.percent(30)) {
            EXPECT_EQ(skiff_type_resize(&shape.type, pick(-9, 9), pick(-200, 2000)), MPI_SUCCESS);
        }
        return shape;
    }

    // The pieces cover all bytes, and come in any order.
    std::vector<std::pair<size_t, size_t>> pieces(size_t total)
    {
        std::vector<std::pair<size_t, size_t>> list;

        for (size_t at = 0, length; at < total; at += length) {
            length = std::min(total - at, random.between(1, random.percent(70) ? 40 : total));
            list.emplace_back(at, length);
        }
        std::shuffle(list.begin(), list.end(), random.engine());
        return list;
    }

    void expect_copies(const Shape &shape, size_t items)
    {
        std::vector<MPI_Aint> places;

        for (size_t i = 0; i < items; i++) {
            for (MPI_Aint place : shape.places) {
                places.push_back(place + MPI_Aint(i) * shape.type.bounds.extent);
            }
        }
        auto [low, high] = std::minmax_element(places.begin(), places.end());
        Bytes memory = pattern(*high + 1 - *low, items);
        Bytes expected(places.size());
        Bytes filled(memory.size());

        for (size_t i = 0; i < places.size(); i++) {
            filled[places[i] - *low] = expected[i] = memory[places[i] - *low];
        }

        Bytes packed(places.size());
        Bytes unpacked(memory.size());
        const skiff_loop_t *loop = items == 1 ? &shape.type.item : &shape.type.items;
        for (auto [at, length] : pieces(places.size())) {
            std::vector<char> piece(length); // of its own, so that a sanitizer sees an overrun

            skiff_loop_copy(loop, uintptr_t(memory.data()) - *low, at, piece.data(), length, true);
            std::copy(piece.begin(), piece.end(), &packed[at]);
            skiff_loop_copy(loop, uintptr_t(unpacked.data()) - *low, at, piece.data(), length,
                            false);
        }
        EXPECT_TRUE(packed == expected);
        EXPECT_TRUE(unpacked == filled);
    }

    Random random;
    std::deque<Shape> shapes;
};

} // namespace

TEST_F(Loops, StopAndResumeAtAnyByteInAnyOrder)
{
    for (int round = 0; round < 1000 && !HasFailure(); round++) {
        Shape &shape = any(1 + round % 3);
        size_t most = std::max<size_t>(1, 10 * MOST_BYTES / shape.places.size());

        SCOPED_TRACE(round);
        ASSERT_EQ(skiff_type_flatten(&shape.type), MPI_SUCCESS);
        ASSERT_EQ(size_t(shape.type.size), shape.places.size());
        if (!shape.type.dense) {
            expect_copies(shape, std::min(most, random.between(1, random.percent(70) ? 5 : 300)));
        }
        clear();
    }
}

TEST_F(Loops, OfAFaceOfACubeAreOne)
{
    Shape &element = run();
    MPI_Aint size = element.type.size;
    skiff_block_t blocks[] = {{&element.type, 0, 32 * size, 1, 32},
                              {nullptr, 0, 1024 * size, 1, 32}};
    Shape &row = shapes.emplace_back();
    Shape &face = shapes.emplace_back();

    blocks[1].type = &row.type;
    row.type.blocks = &blocks[0];
    face.type.blocks = &blocks[1];
    for (Shape *shape : {&row, &face}) {
        shape->type.block_count = 1;
        ASSERT_EQ(skiff_type_measure(&shape->type, false), MPI_SUCCESS);
    }
    ASSERT_EQ(skiff_type_flatten(&face.type), MPI_SUCCESS);
    EXPECT_EQ(std::tuple(face.type.item.count, face.type.item.stride, face.type.item.body),
              std::tuple(1024U, 32 * size, nullptr));
}
