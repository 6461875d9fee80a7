// The hybrid's switch between UD and RC, under any order of events.
#include "input.h"
#include "uct/hybrid/model.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Input input(data, size);
    SwitchModel model;

    while (!input.empty()) {
        model.act(input.take<uint16_t>(), true);
    }
    model.settle();
    return 0;
}
