// Ring framing, as a property: a receiver takes a record when all of it has landed, and not before.
#include "common/random.h"
#include "uct/rc/ring.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>

namespace
{

constexpr size_t WORD = sizeof(uint64_t);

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
        head = tail = acked = 0;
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
        std::vector<uint64_t> record(skiff_ring_record_size(payload.size()) / WORD + 2, ~0ULL);
        auto *bytes = reinterpret_cast<uint8_t *>(record.data());

        std::copy(payload.begin(), payload.end(), bytes + ring.lead * WORD);
        skiff_ring_seal(&ring, record.data(), header);
        return {bytes, bytes + skiff_ring_record_size(payload.size())};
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
            payload.resize(SKIFF_RING_UNIT - ring.lead * WORD);
            while (payload.size() < length) {
                Bytes fake = frame(header_for(next_seq + random.between(0, 40), 16), Bytes(16, 7));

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
        uint16_t next = skiff_ring_advance(&ring, tail, length);

        if (!skiff_ring_has_room(&ring, next, acked)) {
            return;
        }
        Write write = {tricky_payload(length), {}, skiff_ring_offset(&ring, tail), {}};
        write.record = frame(header_for(next_seq++, length), write.payload);
        ASSERT_LE(write.offset + write.record.size(), memory.size() * WORD);
        write.unplaced.resize(write.record.size());
        std::iota(write.unplaced.rbegin(), write.unplaced.rend(), 0);
        if (!skiff_ring_is_ordered(&ring)) {
            std::shuffle(write.unplaced.begin(), write.unplaced.end(), random.engine());
        }
        in_flight.push_back(std::move(write));
        tail = next;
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
        uint64_t *record = &memory[skiff_ring_offset(&ring, head) / WORD];
        skiff_rc_header_t header;
        bool landed = skiff_ring_landed(&ring, record, expected, &header) != nullptr;

        // A zero that has not landed makes no difference, and is the only byte that may be missing.
        ASSERT_EQ(landed, !in_flight.empty() &&
                              std::equal(in_flight[0].record.begin(), in_flight[0].record.end(),
                                         bytes() + in_flight[0].offset));
        if (landed) {
            auto *payload = reinterpret_cast<uint8_t *>(record + ring.lead);

            ASSERT_EQ(Bytes(payload, payload + header.length), in_flight[0].payload);
            memset(record, 0, skiff_ring_record_size(header.length));
            head = skiff_ring_advance(&ring, head, header.length);
            expected.seq++;
            in_flight.pop_front();
        }
    }

    uint8_t *bytes() { return reinterpret_cast<uint8_t *>(memory.data()); }

    Random random;
    skiff_ring_t ring = {};
    std::vector<uint64_t> memory;
    std::deque<Write> in_flight;
    skiff_rc_header_t expected = {};
    uint16_t next_seq = 0;
    uint16_t head = 0;
    uint16_t tail = 0;
    uint16_t acked = 0;
};

} // namespace

TEST_P(Ring, DeliversExactlyWhatHasLandedLapAfterLap)
{
    for (int geometry = 0; geometry < 8; geometry++) {
        size_t size = SKIFF_RING_MIN_SIZE << random.between(0, 2);
        size_t laps = 0;

        start(size, random.between(SKIFF_RING_MIN_PAYLOAD, skiff_ring_longest(size)));
        head = tail = acked = static_cast<uint16_t>(-10 * (ring.mask + 1)); // positions wrap too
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

        std::copy(record.begin(), record.end(), bytes());
        EXPECT_EQ(skiff_ring_landed(&ring, memory.data(), expected, &header) != nullptr, taken);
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

TEST(RingSum, AddsTheHalvesOfTheHeaderAndOfEveryWord)
{
    Random random;

    for (size_t count = 2; count <= 8192; count += count < 40 ? 1 : count / 2) {
        for (bool ones : {false, true}) {
            std::vector<uint64_t> words(count + 1, UINT64_MAX); // the first is the header
            uint64_t expected = 0;

            for (uint64_t &word : words) {
                word = ones ? word : random.engine()();
                expected += (word >> 32) + (word & UINT32_MAX);
            }
            ASSERT_EQ(skiff_ring_sum(words[0], &words[1], count * WORD), expected) << count;
        }
    }
}
