// Frames a ring record as a sender would.
#ifndef SKIFF_TEST_RECORD_H
#define SKIFF_TEST_RECORD_H

#include "common/random.h"
#include "uct/rc/ring.h"

#include <algorithm>

// The bytes that are written. The header's length may differ from the payload's.
inline Bytes frame_record(bool ordered, skiff_rc_header_t header, const Bytes &payload)
{
    size_t lead = skiff_ring_lead(ordered);
    Bytes record(lead + std::max<size_t>(header.length, payload.size()) + SKIFF_RING_UNIT, 0xff);

    std::copy(payload.begin(), payload.end(), &record[lead]);
    skiff_ring_seal(ordered, reinterpret_cast<char *>(&record[lead]), header);
    record.resize(payload.size() + SKIFF_RING_OVERHEAD);
    return record;
}

#endif
