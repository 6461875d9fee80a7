// The switch between UD and RC, with no device.
#include "common/random.h"
#include "model.h"

#include <gtest/gtest.h>

TEST(Switch, KeepsOrderAndComesToRestWhateverHappensWhen)
{
    Random random;
    unsigned terms = 0;
    unsigned sent_by_rc = 0;

    for (int run = 0; run < 3000; run++) {
        SwitchModel model;

        for (size_t steps = random.between(1, 1500); steps != 0; steps--) {
            model.act(random.between(0, 1 << 20), run % 4 == 0);
        }
        model.settle();
        terms += model.terms();
        sent_by_rc += model.sent_by_rc();
    }
    EXPECT_GT(terms, 3000U);
    EXPECT_GT(sent_by_rc, 10000U);
}

TEST(Switch, RefusesAMessageThatNoPeerWouldSendNow)
{
    skiff_switch_ops_t ops = {};
    skiff_switch_t sw = {&ops, SKIFF_SWITCH_ON_UD, false, false, false};

    ops.reserve = [](skiff_switch_t *) { return true; };
    EXPECT_EQ(skiff_switch_receive(&sw, SKIFF_SWITCH_SAYS_LEFT), SKIFF_SWITCH_OUT_OF_TURN);
    EXPECT_EQ(skiff_switch_receive(&sw, SKIFF_SWITCH_SAYS_OFFER), SKIFF_SWITCH_TAKEN);
    EXPECT_EQ(skiff_switch_receive(&sw, SKIFF_SWITCH_SAYS_OFFER), SKIFF_SWITCH_OUT_OF_TURN);
    EXPECT_EQ(skiff_switch_receive(&sw, SKIFF_SWITCH_SAYS_LEFT), SKIFF_SWITCH_OUT_OF_TURN);
}
