// Wire structs as bytes, and back.
#ifndef SKIFF_TEST_BYTES_H
#define SKIFF_TEST_BYTES_H

#include "random.h"

#include <cstring>
#include <stdexcept>

template <typename T> T from_bytes(const Bytes &bytes, size_t offset = 0)
{
    T value;

    if (bytes.size() != offset + sizeof(value)) {
        throw std::runtime_error("a packet has the wrong size");
    }
    memcpy(&value, &bytes[offset], sizeof(value));
    return value;
}

template <typename T> Bytes to_bytes(T value)
{
    return {reinterpret_cast<uint8_t *>(&value), reinterpret_cast<uint8_t *>(&value + 1)};
}

#endif
