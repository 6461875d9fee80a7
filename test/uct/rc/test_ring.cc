// Ring framing, as a property: a receiver takes a record when all of it has landed, and not before.
#include "record.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>

namespace
{

constexpr size_t WORD = sizeof(uint64_t);
constexpr uint64_t ADDRESS = 0x7000000; // of the ring, as its sender knows it

// A sender, a receiver, and between them a device that places one byte at a time.
class Ring : public testing::TestWithParam<bool>
{
protected:
    struct Write {
        Bytes payload;
        Bytes record;
        size_t offset;
        std::vector<size_t> unplaced; // the last goes first
    };

    void start(size_t size, size_t max_length)
    {
        ASSERT_TRUE(skiff_ring_init(&ring, size, max_length, GetParam()));
        memory.assign(size / WORD, 0);
        in_flight.clear();
        head = acked = static_cast<uint16_t>(-10 * (ring.mask + 1)); // positions wrap too
        writer.ring = ring;
        skiff_ring_writer_start(&writer, ADDRESS, head);
        next_seq = expected.seq = random.between(0, UINT16_MAX);
        expected.type = SKIFF_RC_AM;
    }

    static skiff_rc_header_t header_for(uint16_t seq, size_t length)
    {
        skiff_rc_header_t header = {};

        header.seq = seq;
        header.length = length;
        header.type = SKIFF_RC_AM;
        return header;
    }

    Bytes frame(skiff_rc_header_t header, const Bytes &payload) const
    {
        return frame_record(ring.ordered, header, payload);
    }

    // Zeros, ones, noise, this record's own header, or whole records that are yet to be expected.
    Bytes tricky_payload(size_t length)
    {
        Bytes payload;

        switch (random.between(0, 4)) {
        case 0:
            return Bytes(length, random.percent(50) ? 0 : 0xff);
        case 1:
            return pattern(length, random.between(0, 1000));
        case 2:
            for (size_t i = 0; i < length; i++) {
                payload.push_back(header_for(next_seq, length).word >> i % WORD * 8);
            }
            return payload;
        default:
            payload.resize(SKIFF_RING_UNIT - skiff_ring_lead(ring.ordered));
            while (payload.size() < length) {
                Bytes fake = frame(header_for(next_seq + random.between(0, 40), 16), Bytes(16, 7));

                fake.resize(SKIFF_RING_UNIT);
                payload.insert(payload.end(), fake.begin(), fake.end());
            }
            payload.resize(length);
            return payload;
        }
    }

    void send()
    {
        size_t length = random.between(0, random.percent(70) ? std::min<size_t>(40, ring.max_length)
                                                             : ring.max_length);
        uint64_t address;

        if (!skiff_ring_try_reserve(&writer, length, &address) &&
            !skiff_ring_reserve(&writer, length, acked, &address)) {
            return;
        }
        Write write = {tricky_payload(length), {}, address - ADDRESS, {}};
        write.record = frame(header_for(next_seq++, length), write.payload);
        ASSERT_LE(write.offset + write.record.size(), memory.size() * WORD);
        write.unplaced.resize(write.record.size());
        std::iota(write.unplaced.rbegin(), write.unplaced.rend(), 0);
        if (!ring.ordered) {
            std::shuffle(write.unplaced.begin(), write.unplaced.end(), random.engine());
        }
        in_flight.push_back(std::move(write));
    }

    // No device orders one write against another.
    void place()
    {
        Write &write = in_flight[random.percent(60) ? 0 : random.between(0, in_flight.size() - 1)];
        size_t left = write.unplaced.size();

        for (size_t count = left < 24 ? std::min<size_t>(left, 1) : random.between(1, left - 12);
             count > 0; count--) {
            bytes()[write.offset + write.unplaced.back()] = write.record[write.unplaced.back()];
            write.unplaced.pop_back();
        }
    }

    void receive()
    {
        char *record = start_of(head);
        skiff_rc_header_t header;
        const char *payload = skiff_ring_landed(&ring, record, expected, &header);

        // A zero that has not landed makes no difference, and is the only byte that may be missing.
        ASSERT_EQ(payload != nullptr,
                  !in_flight.empty() &&
                      std::equal(in_flight[0].record.begin(), in_flight[0].record.end(),
                                 bytes() + in_flight[0].offset));
        if (payload != nullptr) {
            ASSERT_EQ(Bytes(payload, payload + header.length), in_flight[0].payload);
            memset(record, 0, skiff_ring_record_size(header.length));
            head = skiff_ring_advance(&ring, head, header.length);
            expected.seq++;
            in_flight.pop_front();
        }
    }

    char *start_of(uint16_t position)
    {
        return reinterpret_cast<char *>(bytes() + skiff_ring_offset(&ring, position));
    }

    uint8_t *bytes() { return reinterpret_cast<uint8_t *>(memory.data()); }

    Random random;
    skiff_ring_t ring = {};
    skiff_ring_writer_t writer = {};
    std::vector<uint64_t> memory;
    std::deque<Write> in_flight;
    skiff_rc_header_t expected = {};
    uint16_t next_seq = 0;
    uint16_t head = 0;
    uint16_t acked = 0;
};

} // namespace

TEST_P(Ring, DeliversExactlyWhatHasLandedLapAfterLap)
{
    for (int geometry = 0; geometry < 8; geometry++) {
        size_t size = SKIFF_RING_MIN_SIZE << random.between(0, 2);
        size_t laps = 0;

        start(size, random.between(SKIFF_RING_MIN_PAYLOAD, skiff_ring_longest(size)));
        for (size_t step = 0; laps < 30; step++) {
            size_t before = skiff_ring_offset(&ring, head);

            if (random.percent(10)) {
                send();
            }
            if (!in_flight.empty()) {
                place();
            }
            ASSERT_NO_FATAL_FAILURE(receive());
            ASSERT_LT(step, 10000000U) << "the ring has stalled";
            acked = random.percent(2) ? head : acked;
            laps += skiff_ring_offset(&ring, head) < before;
        }
    }
}

TEST_P(Ring, TakesNoRecordOfAnotherSequenceNumberTypeOrImpossibleLength)
{
    start(SKIFF_RING_MIN_SIZE, 64);
    skiff_rc_header_t good = header_for(expected.seq, 64);
    skiff_rc_header_t control = good;
    skiff_rc_header_t header;

    control.type = SKIFF_RC_CREDIT;
    for (auto [sent, taken] : {std::pair(good, true),
                               {header_for(expected.seq + 1, 64), false},
                               {header_for(expected.seq, 65), false},
                               {control, false}}) {
        Bytes record = frame(sent, Bytes(sent.length, 1));

        std::copy(record.begin(), record.end(), bytes() + skiff_ring_write_offset(ring.ordered));
        EXPECT_EQ(skiff_ring_landed(&ring, start_of(head), expected, &header) != nullptr, taken);
    }
}

TEST_P(Ring, RefusesAGeometryThatItCannotKeep)
{
    EXPECT_FALSE(skiff_ring_init(&ring, 0, 8, GetParam()));
    EXPECT_FALSE(skiff_ring_init(&ring, 5000, 8, GetParam()));
    EXPECT_FALSE(skiff_ring_init(&ring, 2UL * SKIFF_RING_MAX_SIZE, 8, GetParam()));
    EXPECT_FALSE(skiff_ring_init(&ring, 4096, 1025, GetParam()));
    EXPECT_TRUE(skiff_ring_init(&ring, 4096, 1024, GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Placement, Ring, testing::Bool(),
                         [](const auto &info) { return info.param ? "Ordered" : "AnyOrder"; });

TEST(RingSum, AddsEveryByteOfTheHeaderAndThePayload)
{
    Random random;

    for (size_t length = 0; length <= UINT16_MAX; length += length < 1100 ? 1 : length / 2) {
        for (bool ones : {false, true}) {
            Bytes bytes =
                ones ? Bytes(WORD + length, 0xff) : pattern(WORD + length, random.between(0, 1000));
            uint32_t expected = std::accumulate(bytes.begin(), bytes.end(), 0U);
            uint64_t header;

            memcpy(&header, bytes.data(), WORD);
            bytes.resize(WORD + skiff_ring_record_size(length) - SKIFF_RING_FRAMING);
            ASSERT_EQ(skiff_ring_sum(header, reinterpret_cast<char *>(&bytes[WORD]), length),
                      expected)
                << length;
        }
    }
}

TEST(RingSum, ACopyAddsUpExactlyTheBytesThatItCopies)
{
    for (size_t length = 9; length <= 1100; length++) {
        const Bytes from = pattern(length, length);
        const auto *source = reinterpret_cast<const char *>(from.data());

        for (bool unrolled : {false, true}) {
            Bytes to(length);
            auto *target = reinterpret_cast<char *>(to.data());
            skiff_pair_t sum = unrolled && length >= 32
                                   ? skiff_copy_and_sum_long(target, source, length)
                                   : skiff_copy_and_sum(target, source, length);

            ASSERT_EQ(skiff_sum_total(sum), std::accumulate(from.begin(), from.end(), 0U))
                << length;
            ASSERT_EQ(to, from) << length;
        }
    }
}
