// Random derived datatypes, against a plain list of where their elements lie.
#include "datatype.h"

#include <numeric>

namespace
{

using Datatype = MpiTest;

struct Model {
    MPI_Datatype handle = MPI_INT;
    std::vector<int> places = {0};

    int extent() const
    {
        auto [low, high] = std::minmax_element(places.begin(), places.end());

        return places.empty() ? 0 : *high + 1 - *low;
    }

    void append_to(std::vector<int> &list, int start, int count) const
    {
        for (int i = start; i < start + count; i++) {
            for (int place : places) {
                list.push_back(i * extent() + place);
            }
        }
    }
};

Model derive(Model old, Random &random)
{
    auto pick = [&](int low, int high) {
        return low + static_cast<int>(random.between(0, high - low));
    };
    Model type = {MPI_DATATYPE_NULL, {}};
    int count = pick(1, 3);
    int lengths[] = {pick(0, 2), pick(1, 2), pick(0, 2)};
    int starts[] = {pick(-3, 3), pick(-3, 3), pick(-3, 3)};

    switch (pick(0, 2)) {
    case 0:
        EXPECT_OK(MPI_Type_contiguous(count, old.handle, &type.handle));
        old.append_to(type.places, 0, count);
        break;
    case 1:
        EXPECT_OK(MPI_Type_vector(count, lengths[1], starts[0], old.handle, &type.handle));
        for (int i = 0; i < count; i++) {
            old.append_to(type.places, i * starts[0], lengths[1]);
        }
        break;
    default:
        EXPECT_OK(MPI_Type_indexed(count, lengths, starts, old.handle, &type.handle));
        for (int i = 0; i < count; i++) {
            old.append_to(type.places, starts[i], lengths[i]);
        }
    }
    if (old.handle != MPI_INT) {
        EXPECT_OK(MPI_Type_free(&old.handle)); // the new type must keep what it needs
    }
    return type;
}

// A type map as the standard defines it. Only resizing and subarrays set markers.
struct TypeMap {
    struct Element {
        MPI_Datatype type;
        int size;
        MPI_Aint place;
    };

    void append(const TypeMap &old, MPI_Aint start, int count)
    {
        for (MPI_Aint at = start; count > 0; count--, at += old.extent()) {
            for (Element element : old.elements) {
                elements.push_back({element.type, element.size, element.place + at});
            }
            for (MPI_Aint marker : old.markers) {
                markers.push_back(marker + at);
            }
        }
    }

    // The true lower bound and extent, and the size of the widest element.
    std::tuple<MPI_Aint, MPI_Aint, int> span() const
    {
        MPI_Aint low = elements.at(0).place;
        MPI_Aint high = low;
        int widest = 1;

        for (Element element : elements) {
            low = std::min(low, element.place);
            high = std::max(high, element.place + element.size);
            widest = std::max(widest, element.size);
        }
        return {low, high - low, widest};
    }

    MPI_Aint lower() const
    {
        return markers.empty() ? std::get<0>(span())
                               : *std::min_element(markers.begin(), markers.end());
    }

    MPI_Aint extent() const
    {
        auto [low, length, widest] = span();

        return markers.empty() ? (length + widest - 1) / widest * widest
                               : *std::max_element(markers.begin(), markers.end()) - lower();
    }

    int size() const
    {
        return std::accumulate(elements.begin(), elements.end(), 0,
                               [](int sum, Element element) { return sum + element.size; });
    }

    MPI_Datatype handle = MPI_DATATYPE_NULL;
    std::vector<Element> elements;
    std::vector<MPI_Aint> markers;
};

#define CREATE(function, ...) (large ? ASK(function##_c, __VA_ARGS__) : ASK(function, __VA_ARGS__))

// Random types. Each constructor frees the type that it is given.
class AnyDatatype : public MpiTest
{
protected:
    using List = std::vector<MPI_Count>;

    int pick(int low, int high) { return low + static_cast<int>(random.between(0, high - low)); }

    TypeMap basic()
    {
        const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE};
        int which = pick(0, 3);

        return {types[which], {{types[which], 1 << which, 0}}, {}};
    }

    TypeMap any()
    {
        TypeMap type = basic();

        for (int depth = pick(1, 3); depth > 0; depth--) {
            int kind = pick(0, 11);

            large = random.percent(30);
            type = kind < 4    ? regular(type, kind)
                   : kind < 8  ? listed(type, kind % 2 == 0, kind < 6)
                   : kind == 8 ? subarray(type)
                   : kind == 9 ? resized(type)
                               : structure(type);
            // Libraries differ in whether the padding of a structure counts once it is nested.
            if (depth > 1 && type.markers.empty() && type.extent() != std::get<1>(type.span())) {
                type = resized(type);
            }
        }
        EXPECT_OK(MPI_Type_commit(&type.handle));
        return type;
    }

    TypeMap regular(const TypeMap &old, int kind)
    {
        int count = pick(1, 3);
        int length = pick(1, 3);
        int stride = pick(-5, 5);
        MPI_Aint bytes = stride * (kind == 2 ? old.extent() : (old.extent() / 8 + 1) * 8);
        TypeMap type;

        if (kind == 0) {
            large = false;
            type.handle = ASK(MPI_Type_dup, old.handle);
            type.append(old, 0, 1);
            return finish(type, MPI_COMBINER_DUP, {}, {}, {old});
        }
        if (kind == 1) {
            type.handle = CREATE(MPI_Type_contiguous, count, old.handle);
            type.append(old, 0, count);
            return finish(type, MPI_COMBINER_CONTIGUOUS, {count}, {}, {old});
        }
        for (int i = 0; i < count; i++) {
            type.append(old, i * bytes, length);
        }
        if (kind == 2) {
            type.handle = CREATE(MPI_Type_vector, count, length, stride, old.handle);
            return finish(type, MPI_COMBINER_VECTOR, {count, length, stride}, {}, {old});
        }
        type.handle = CREATE(MPI_Type_create_hvector, count, length, bytes, old.handle);
        return finish(type, MPI_COMBINER_HVECTOR, {count, length}, {bytes}, {old});
    }

    TypeMap listed(const TypeMap &old, bool in_bytes, bool same)
    {
        int count = pick(1, 3);
        int length = pick(1, 2);
        int full = pick(0, count - 1);
        List integers = same ? List{count, length} : List{count};
        List addresses;
        Numbers lengths;
        Numbers starts;
        TypeMap type;

        for (int i = 0; i < count; i++) {
            lengths.push_back(same || i == full ? length : pick(0, 2));
            integers.insert(integers.end(), same ? 0 : 1, lengths.at(i));
        }
        for (int i = 0; i < count; i++) {
            starts.push_back(pick(-6, 6) * (in_bytes ? (old.extent() / 8 + 1) * 8 : 1));
            (in_bytes ? addresses : integers).push_back(starts.at(i));
            type.append(old, starts.at(i) * (in_bytes ? 1 : old.extent()), lengths.at(i));
        }
        if (same) {
            type.handle =
                in_bytes ? CREATE(MPI_Type_create_hindexed_block, count, length, starts, old.handle)
                         : CREATE(MPI_Type_create_indexed_block, count, length, starts, old.handle);
            return finish(type, in_bytes ? MPI_COMBINER_HINDEXED_BLOCK : MPI_COMBINER_INDEXED_BLOCK,
                          integers, addresses, {old});
        }
        type.handle = in_bytes
                          ? CREATE(MPI_Type_create_hindexed, count, lengths, starts, old.handle)
                          : CREATE(MPI_Type_indexed, count, lengths, starts, old.handle);
        return finish(type, in_bytes ? MPI_COMBINER_HINDEXED : MPI_COMBINER_INDEXED, integers,
                      addresses, {old});
    }

    // Either both members have markers, or neither has.
    TypeMap structure(const TypeMap &old)
    {
        std::vector<TypeMap> members = {old, basic()};
        MPI_Datatype handles[2];
        Numbers lengths;
        Numbers starts;
        TypeMap type;

        for (int i = 0; i < 2; i++) {
            members[i] = old.markers.empty() ? members[i] : resized(members[i]);
            handles[i] = members[i].handle;
            lengths.push_back(pick(1, 2));
            starts.push_back(8 * pick(-6, 6));
            type.append(members[i], starts.at(i), lengths.at(i));
        }
        type.handle = CREATE(MPI_Type_create_struct, 2, lengths, starts, +handles);
        return finish(type, MPI_COMBINER_STRUCT, {2, lengths.at(0), lengths.at(1)},
                      {starts.at(0), starts.at(1)}, members);
    }

    TypeMap subarray(const TypeMap &old)
    {
        int dimensions = pick(1, 3);
        int order = random.percent(50) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
        int total = 1;
        Numbers shape[3]; // sizes, subsizes and starts
        List integers = {dimensions};
        TypeMap type;

        for (int d = 0; d < dimensions; d++) {
            shape[0].push_back(pick(1, 4));
            shape[1].push_back(pick(1, shape[0].at(d)));
            shape[2].push_back(pick(0, shape[0].at(d) - shape[1].at(d)));
            total *= shape[0].at(d);
        }
        for (int cell = 0; cell < total; cell++) {
            bool inside = true;

            for (int step = 0, rest = cell; step < dimensions; step++) {
                int d = order == MPI_ORDER_C ? dimensions - 1 - step : step;
                int index = rest % shape[0].at(d) - shape[2].at(d);

                inside = inside && index >= 0 && index < shape[1].at(d);
                rest /= shape[0].at(d);
            }
            type.append(old, cell * old.extent(), inside ? 1 : 0);
        }
        for (int i = 0; i < 3 * dimensions; i++) {
            integers.push_back(shape[i / dimensions].at(i % dimensions));
        }
        integers.push_back(order);
        type.markers = {0, total * old.extent()};
        type.handle = CREATE(MPI_Type_create_subarray, dimensions, shape[0], shape[1], shape[2],
                             order, old.handle);
        return finish(type, MPI_COMBINER_SUBARRAY, integers, {}, {old});
    }

    TypeMap resized(const TypeMap &old)
    {
        MPI_Aint lower = 8L * pick(-2, 2);
        MPI_Aint extent = 8 * std::max(old.extent() / 8 + pick(-1, 3), 1L);
        TypeMap type = {CREATE(MPI_Type_create_resized, old.handle, lower, extent),
                        old.elements,
                        {lower, lower + extent}};

        return finish(type, MPI_COMBINER_RESIZED, {}, {lower, extent}, {old});
    }

    // Checks that the type gives back the arguments that made it.
    TypeMap finish(const TypeMap &type, int combiner, List integers, List addresses,
                   const std::vector<TypeMap> &olds) const
    {
        MPI_Count sizes[4];
        List counts;

        if (large) {
            int kept = combiner == MPI_COMBINER_SUBARRAY ? 1 : 0;

            counts.assign(integers.begin() + kept, integers.end() - kept);
            integers.erase(integers.begin() + kept, integers.end() - kept);
            counts.insert(counts.end(), addresses.begin(), addresses.end());
            addresses.clear();
        }
        for (const TypeMap &old : olds) {
            release(old.handle);
        }
        EXPECT_EQ(
            ASK(MPI_Type_get_envelope_c, type.handle, &sizes[0], &sizes[1], &sizes[2], &sizes[3]),
            combiner);

        std::vector<int> found_integers(sizes[0]);
        std::vector<MPI_Aint> found_addresses(sizes[1]);
        List found_counts(sizes[2]);
        std::vector<MPI_Datatype> types(sizes[3]);
        EXPECT_OK(MPI_Type_get_contents_c(type.handle, sizes[0], sizes[1], sizes[2], sizes[3],
                                          found_integers.data(), found_addresses.data(),
                                          found_counts.data(), types.data()));
        EXPECT_EQ(std::tuple(List(found_integers.begin(), found_integers.end()),
                             List(found_addresses.begin(), found_addresses.end()), found_counts,
                             types.size()),
                  std::tuple(integers, addresses, counts, olds.size()));
        for (size_t i = 0; i < olds.size(); i++) {
            EXPECT_EQ(ASK(MPI_Type_size, types.at(i)), olds[i].size());
            release(types[i]);
        }
        return type;
    }

    Random random;
    bool large = false;
};

// Two items of a type in memory, and their first elements copied by hand, each to a word.
struct Sample {
    Sample(const TypeMap &type, size_t most)
    {
        TypeMap two;

        two.append(type, 0, 2);

        auto [low, length, widest] = two.span();
        std::vector<int> ones(most, 1);
        std::vector<MPI_Aint> places;
        std::vector<MPI_Datatype> types;
        std::vector<bool> used(length + std::abs(low) + 8);

        origin = (std::max(-low, 0L) + 7) / 8 * 8;
        memory = pattern(used.size(), most + 1);
        filled.resize(used.size());
        words.resize(most + 1);
        for (size_t i = 0; i < two.elements.size(); i++) {
            auto [basic, size, place] = two.elements[i];

            for (MPI_Aint byte = origin + place; byte < origin + place + size; byte++) {
                overlaps = overlaps || used[byte];
                used[byte] = true;
            }
            if (i < most) {
                memcpy(&words[i], &memory[origin + place], size);
                memcpy(&filled[origin + place], &words[i], size);
                places.push_back(8 * i);
                types.push_back(basic);
            }
        }
        flat = ASK(MPI_Type_create_struct, most, ones.data(), places.data(), types.data());
        EXPECT_OK(MPI_Type_commit(&flat));
    }

    MPI_Aint origin;
    Bytes memory;
    Bytes filled; // zeroes, once those elements have been received into them
    std::vector<uint64_t> words;
    MPI_Datatype flat;
    bool overlaps = false; // then nothing may be received with the type
};

} // namespace

TEST_F(Datatype, NestedTypesSendExactlyTheirIntegers)
{
    std::vector<int> memory(20001);
    Random random;

    std::iota(memory.begin(), memory.end(), -10000); // each holds its distance from the middle
    for (int round = 0; round < 500; round++) {
        std::vector<int> expected;
        MPI_Request request;
        Model type;
        int size = -1;

        for (size_t depth = random.between(1, 3); depth > 0; depth--) {
            type = derive(type, random);
        }
        type.append_to(expected, 0, 2);
        EXPECT_OK(MPI_Type_commit(&type.handle));
        EXPECT_OK(MPI_Type_size(type.handle, &size));
        EXPECT_EQ(size, static_cast<int>(type.places.size() * sizeof(int)));

        std::vector<int> got(expected.size());
        EXPECT_OK(MPI_Irecv(got.data(), static_cast<int>(got.size()), MPI_INT, 0, 0, MPI_COMM_SELF,
                            &request));
        EXPECT_OK(MPI_Send(&memory[10000], 2, type.handle, 0, 0, MPI_COMM_SELF));
        EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        EXPECT_EQ(got, expected) << "round " << round;
        EXPECT_OK(MPI_Type_free(&type.handle));
    }
}

TEST_F(AnyDatatype, HasTheSizeAndBoundsOfItsTypeMap)
{
    for (int round = scaled_rounds(1000); round > 0; round--) {
        TypeMap type = any();
        auto [low, length, widest] = type.span();
        MPI_Aint small[2];
        MPI_Count wide[4];

        EXPECT_OK(MPI_Type_get_true_extent(type.handle, &small[0], &small[1]));
        EXPECT_OK(MPI_Type_get_true_extent_c(type.handle, &wide[0], &wide[1]));
        EXPECT_OK(MPI_Type_get_extent_c(type.handle, &wide[2], &wide[3]));
        EXPECT_EQ((List{ASK(MPI_Type_size, type.handle), small[0], small[1],
                        bounds(type.handle).first, bounds(type.handle).second}),
                  (List{type.size(), low, length, type.lower(), type.extent()}))
            << round;
        EXPECT_EQ((List{ASK(MPI_Type_size_c, type.handle), wide[0], wide[1], wide[2], wide[3]}),
                  (List{type.size(), low, length, type.lower(), type.extent()}))
            << round;
        release(type.handle);
    }
}

TEST_F(AnyDatatype, PacksAndUnpacksExactlyItsElements)
{
    for (int round = scaled_rounds(300); round > 0; round--) {
        TypeMap type = any();
        Sample sample(type, 2 * type.elements.size());
        std::vector<uint64_t> words(sample.words.size());
        Bytes memory(sample.memory.size());
        Bytes packed(ASK(MPI_Pack_size, 2, type.handle, MPI_COMM_SELF) +
                     ASK(MPI_Pack_size_c, 1, sample.flat, MPI_COMM_SELF));
        int position = 0;

        EXPECT_OK(MPI_Pack(&sample.memory[sample.origin], 2, type.handle, packed.data(),
                           packed.size(), &position, MPI_COMM_SELF));

        MPI_Count end = position;
        EXPECT_OK(MPI_Pack_c(sample.words.data(), 1, sample.flat, packed.data(), packed.size(),
                             &end, MPI_COMM_SELF));
        position = 0;
        EXPECT_OK(
            MPI_Unpack(packed.data(), end, &position, words.data(), 1, sample.flat, MPI_COMM_SELF));
        EXPECT_TRUE(words == sample.words) << round;
        if (MPI_Count rest = position; !sample.overlaps) {
            EXPECT_OK(MPI_Unpack_c(packed.data(), end, &rest, &memory[sample.origin], 2,
                                   type.handle, MPI_COMM_SELF));
            EXPECT_TRUE(memory == sample.filled && rest == end) << round;
        }
        release(sample.flat);
        release(type.handle);
    }
}

TEST_F(AnyDatatype, SendsItsElementsAndReceivesAnyNumberOfThem)
{
    for (int round = scaled_rounds(300); round > 0; round--) {
        TypeMap type = any();
        int each = static_cast<int>(type.elements.size());
        int elements = pick(1, 2 * each);
        Sample whole(type, 2UL * each);
        Sample part(type, elements);
        std::vector<uint64_t> words(whole.words.size());
        Bytes memory(part.memory.size());

        EXPECT_OK(MPI_Sendrecv(&whole.memory[whole.origin], 2, type.handle, next, 0, words.data(),
                               1, whole.flat, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        EXPECT_TRUE(words == whole.words) << round;
        if (!part.overlaps) {
            MPI_Status status =
                ASK(MPI_Sendrecv, part.words.data(), 1, part.flat, next, 0, &memory[part.origin], 2,
                    type.handle, previous, 0, MPI_COMM_WORLD);

            EXPECT_EQ(std::tuple(memory == part.filled, ASK(MPI_Get_count, &status, type.handle)),
                      std::tuple(true, elements % each == 0 ? elements / each : MPI_UNDEFINED))
                << round;
        }
        for (MPI_Datatype handle : {whole.flat, part.flat, type.handle}) {
            release(handle);
        }
    }
}

// Long enough to be cut into pieces, by either protocol. MPI_Pack is checked above.
TEST_F(AnyDatatype, StreamsALongMessageOfAnyLengthIntoALargerBuffer)
{
    for (int round = scaled_rounds(30); round > 0; round--) {
        TypeMap type = any();
        auto [low, length, widest] = type.span();
        MPI_Datatype spaced = ASK(MPI_Type_create_resized, type.handle, low, length + widest);
        int room = pick(20000, 200000) / type.size() + 1;
        int count = random.percent(80) ? pick(1, room) : 1;
        Bytes sent = pattern(room * (length + widest), round);
        Bytes received(sent.size());
        Bytes expected(sent.size());
        Bytes packed(static_cast<size_t>(count) * type.size());
        int ends[2] = {};

        EXPECT_OK(MPI_Type_commit(&spaced));
        if (!Sample(type, type.elements.size()).overlaps) {
            EXPECT_OK(MPI_Pack(sent.data() - low, count, spaced, packed.data(), packed.size(),
                               &ends[0], MPI_COMM_SELF));
            EXPECT_OK(MPI_Unpack(packed.data(), ends[0], &ends[1], expected.data() - low, count,
                                 spaced, MPI_COMM_SELF));
            EXPECT_OK(MPI_Sendrecv(sent.data() - low, count, spaced, next, 0, received.data() - low,
                                   room, spaced, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
            EXPECT_TRUE(received == expected) << round;
        }
        release(spaced);
        release(type.handle);
    }
}

TEST_F(AnyDatatype, CountsTheElementsOfAMessageThatEndsAnywhereInSkiff)
{
    for (int round = scaled_rounds(300); round > 0; round--) {
        TypeMap type = any();
        int elements = pick(1, 2 * static_cast<int>(type.elements.size()));
        Sample part(type, elements);

        if (!part.overlaps) {
            MPI_Status status = ASK(MPI_Sendrecv, part.words.data(), 1, part.flat, 0, 0,
                                    &part.memory[part.origin], 2, type.handle, 0, 0, MPI_COMM_SELF);

            EXPECT_EQ(ASK(MPI_Get_elements, &status, type.handle), elements) << round;
        }
        release(part.flat);
        release(type.handle);
    }
}
