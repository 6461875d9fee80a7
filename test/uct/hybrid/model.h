// Two switches over a model of UD and RC, in which every step happens when a chooser says so.
// The property test and the fuzzer both drive it. A broken rule throws.
#ifndef SKIFF_TEST_HYBRID_MODEL_H
#define SKIFF_TEST_HYBRID_MODEL_H

extern "C" {
#include "uct/hybrid/switch.h"
}

#include <deque>
#include <stdexcept>

class SwitchModel
{
public:
    static constexpr unsigned ACTIONS = 32;

    SwitchModel()
    {
        for (int i = 0; i < 2; i++) {
            ends_[i].ops = &OPS;
            ends_[i].peer = &ends_[1 - i];
        }
    }
    SwitchModel(const SwitchModel &) = delete;
    SwitchModel &operator=(const SwitchModel &) = delete;

    // The lowest bit chooses the end. A peer dies only if the test allows it.
    void act(unsigned action, bool may_die)
    {
        End &end = ends_[action % 2];

        if (end.dead) {
            return;
        }
        switch (action % ACTIONS / 2) {
        case 0:
        case 1:
            return end.send();
        case 2:
        case 3:
            return end.ud.arrive();
        case 4:
        case 5:
            end.deliver_ud();
            return;
        case 6:
            return end.rc.arrive();
        case 7:
            return end.deliver_rc();
        case 8:
            return skiff_switch_promote(&end);
        case 9:
            skiff_switch_demote(&end);
            return;
        case 10:
            return end.finish_handshake();
        case 11:
            return end.change_conditions(action / ACTIONS, may_die);
        default:
            skiff_switch_advance(&end);
        }
    }

    // Once nothing new is started, all is delivered and both ends agree on the path.
    void settle()
    {
        for (int round = 0; round < 30; round++) {
            for (End &end : ends_) {
                if (!end.dead) {
                    end.settle_once();
                }
            }
        }
        for (const End &end : ends_) {
            if (!end.dead) {
                end.check_settled();
            }
        }
    }

    unsigned terms() const { return ends_[0].terms; }
    unsigned sent_by_rc() const { return ends_[0].all_by_rc + ends_[1].all_by_rc; }

private:
    static void check(bool holds, const char *rule)
    {
        if (!holds) {
            throw std::logic_error(rule);
        }
    }

    enum Kind {
        DATA = SKIFF_SWITCH_MESSAGES,
        MARKER
    };

    struct Packet {
        int kind;
        unsigned number; // of data; in LEFT, how many have gone by RC
    };

    // What is on its way to an end, and what has been acknowledged there and not yet delivered.
    struct Path {
        void arrive()
        {
            if (!flying.empty()) {
                ready.push_back(flying.front());
                flying.pop_front();
                arrived++;
            }
        }

        std::deque<Packet> flying;
        std::deque<Packet> ready;
        size_t arrived = 0;
    };

    struct End : skiff_switch_t {
        void send()
        {
            if (skiff_switch_holds_sends(this) || peer_gone) {
                return;
            }
            if (state == SKIFF_SWITCH_ON_RC) {
                check(peer->has_qp || peer->dead, "the peer has its QP while it is sent to");
                peer->rc.flying.push_back({DATA, sent++});
                by_rc++;
                all_by_rc++;
            } else {
                peer->ud.flying.push_back({DATA, sent++});
            }
        }

        void take(unsigned number) { check(number == delivered++, "messages keep their order"); }

        bool deliver_ud()
        {
            if (ud.ready.empty()) {
                return false;
            }
            if (ud.ready.front().kind == DATA) {
                take(ud.ready.front().number);
            } else {
                auto verdict = skiff_switch_receive(
                    this, static_cast<skiff_switch_message>(ud.ready.front().kind));

                check(verdict != SKIFF_SWITCH_OUT_OF_TURN, "no message of a peer is out of turn");
                if (verdict == SKIFF_SWITCH_LATER) {
                    return false;
                }
            }
            ud.ready.pop_front();
            return true;
        }

        void deliver_rc()
        {
            if (rc.ready.empty()) {
                return;
            }

            Packet packet = rc.ready.front();
            rc.ready.pop_front();
            if (packet.kind == DATA) {
                take(packet.number);
                delivered_by_rc++;
            } else {
                while (deliver_ud()) {
                }
            }
        }

        // An end is up only once the other has had its QP connected.
        void finish_handshake()
        {
            if (has_qp && connection == SKIFF_SWITCH_PENDING && peer->has_qp &&
                peer->connection != SKIFF_SWITCH_DOWN && peer->terms == terms) {
                connection = SKIFF_SWITCH_UP;
            }
        }

        void change_conditions(unsigned choice, bool may_die)
        {
            has_room = choice % 2 == 0;
            has_place = choice / 2 % 4 != 0;
            idle = choice / 8 % 2 == 0;
            if (choice % 7 == 0 && has_qp && connection == SKIFF_SWITCH_PENDING &&
                peer->connection != SKIFF_SWITCH_UP) {
                connection = SKIFF_SWITCH_DOWN;
            }
            if (choice % 61 == 60 && may_die) {
                lose_peer();
            }
        }

        // What had arrived may still be delivered, but need not be.
        void lose_peer()
        {
            peer->dead = true;
            ud = rc = {};
            skiff_switch_lose_peer(this);
        }

        void settle_once()
        {
            has_room = true;
            while (!ud.flying.empty() || !rc.flying.empty()) {
                ud.arrive();
                rc.arrive();
            }
            while (deliver_ud() || !rc.ready.empty()) {
                deliver_rc();
            }
            finish_handshake();
            skiff_switch_advance(this);
        }

        void check_settled() const
        {
            check(reserved == (state == SKIFF_SWITCH_ON_RC), "only a peer on RC has a place");
            if (peer->dead) {
                check(state == SKIFF_SWITCH_ON_UD, "a dead peer keeps nothing");
                return;
            }
            check(delivered == peer->sent, "every message is delivered");
            check(state == SKIFF_SWITCH_ON_UD || state == SKIFF_SWITCH_ON_RC, "no switch is stuck");
            check(state == peer->state, "both ends agree");
        }

        End *peer = nullptr;
        Path ud;
        Path rc;
        skiff_switch_connection connection = SKIFF_SWITCH_PENDING;
        size_t last_by_ud = 0;
        unsigned sent = 0;
        unsigned delivered = 0;
        unsigned by_rc = 0; // these two count within a term
        unsigned delivered_by_rc = 0;
        unsigned all_by_rc = 0;
        unsigned terms = 0;
        bool reserved = false;
        bool has_qp = false;
        bool has_room = true;
        bool has_place = true;
        bool idle = true;
        bool dead = false;
    };

    static End &of(skiff_switch_t *sw) { return *static_cast<End *>(sw); }

    static bool reserve(skiff_switch_t *sw)
    {
        check(!of(sw).reserved, "a peer has one place");
        return of(sw).reserved = of(sw).has_place;
    }

    static bool send(skiff_switch_t *sw, skiff_switch_message message)
    {
        if (of(sw).has_room) {
            of(sw).peer->ud.flying.push_back({message, of(sw).by_rc});
        }
        return of(sw).has_room;
    }

    static void connect(skiff_switch_t *sw)
    {
        check(of(sw).reserved && !of(sw).has_qp, "a QP has a place under the cap");
        of(sw).has_qp = true;
        of(sw).terms++;
    }

    static void hold(skiff_switch_t *sw)
    {
        of(sw).last_by_ud = of(sw).peer->ud.arrived + of(sw).peer->ud.flying.size();
    }

    static bool enter(skiff_switch_t *sw)
    {
        bool drained = of(sw).peer->ud.arrived >= of(sw).last_by_ud;

        if (drained) {
            of(sw).peer->rc.flying.push_back({MARKER, 0});
        }
        return drained;
    }

    static skiff_switch_connection connection(skiff_switch_t *sw) { return of(sw).connection; }
    static bool leave(skiff_switch_t *sw)
    {
        return of(sw).peer->rc.flying.empty() || sw->peer_gone;
    }
    static bool is_idle(skiff_switch_t *sw) { return of(sw).idle; }

    static bool has_caught_up(skiff_switch_t *sw)
    {
        return of(sw).delivered_by_rc == of(sw).ud.ready.front().number;
    }

    static void close(skiff_switch_t *sw)
    {
        End &end = of(sw);

        check(end.reserved, "only a place that was taken is given back");
        check(end.rc.flying.empty(), "nothing is on its way to a QP that goes");
        for (const Packet &packet : end.rc.ready) {
            check(packet.kind != DATA, "no message goes with its QP");
        }
        end.reserved = end.has_qp = false;
        end.connection = SKIFF_SWITCH_PENDING;
        end.by_rc = end.delivered_by_rc = 0;
    }

    static constexpr skiff_switch_ops_t OPS = {reserve, send,  connect,       connection, hold,
                                               enter,   leave, has_caught_up, is_idle,    close};

    End ends_[2] = {};
};

#endif
