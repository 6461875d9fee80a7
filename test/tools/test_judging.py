"""From rounds to verdicts, tables and cut-offs."""

import itertools
import unittest
from dataclasses import replace

import samples
from bench import report, stats, tune
from bench.common import MIB


class Noise(unittest.TestCase):
    def test_a_verdict_follows_the_unit(self) -> None:
        low, high = [1.0, 1.1, 1.2, 1.3], [2.0, 2.2, 2.4, 2.6]
        self.assertEqual(stats.judge(low, high, "us"), stats.Ratio(0.5, "better", 0.5))
        self.assertEqual(stats.judge(low, high, "MB/s"), stats.Ratio(0.5, "worse", 0.5))
        self.assertEqual(stats.judge(low[:3], high, "us").verdict, "unknown")
        self.assertEqual(stats.judge(low, low, "us").verdict, "noise")
        self.assertIsNone(stats.judge(low, [0.0] * 4, "us").ratio)

    def test_a_host_with_two_states_turns_neither_the_verdict_nor_the_ratio(self) -> None:
        ours, theirs = [2.0] * 15 + [5.0] * 16, [4.0] * 18 + [10.0] * 13  # half, in either state
        self.assertEqual(stats.judge(ours, theirs, "us"), stats.Ratio(1.25, "better", 0.5))
        self.assertEqual(stats.judge(ours, theirs, "MB/s").verdict, "worse")
        self.assertEqual(stats.best({"theirs": theirs, "ours": ours}, "us"), "ours")
        self.assertEqual(stats.best({"ours": ours, "theirs": theirs}, "MB/s"), "theirs")

    def test_chance_alone_makes_a_difference_in_just_under_one_case_of_twenty(self) -> None:
        figures = {float(n) for n in range(1, 13)}
        verdicts = [
            stats.judge(list(ours), list(figures - set(ours)), "us").verdict
            for ours in itertools.combinations(figures, 6)
        ]
        # Of 924 orders, 1 + 1 + 2 + 3 + 5 + 7 have U <= 5, the critical value for 6 and 6.
        self.assertEqual((verdicts.count("better"), verdicts.count("worse")), (19, 19))

    def test_one_wild_round_does_not_move_the_spread(self) -> None:
        self.assertAlmostEqual(stats.spread([8, 9, 10, 11, 500]), 0.1)


class Report(unittest.TestCase):
    def test_it_picks_the_best_peer_at_each_size_and_admits_a_loss(self) -> None:
        found = samples.results(
            {
                ("osu_latency", "skiff"): {8: 1, 16: 4, 32: 3},
                ("osu_latency", "rc_verbs"): {8: 1.6},
                ("osu_latency", "openmpi"): {8: 2, 16: 5, 32: 3.01},
                ("osu_latency", "mpich"): {8: 4, 16: 2, 32: 9},
                ("osu_bw", "skiff"): {MIB: 900},
                ("osu_bw", "openmpi"): {MIB: 300},
                ("osu_bw", "mpich"): {MIB: 600},
                ("bare_bw", "ib_read_bw"): {MIB: 1000},
            }
        )
        text = report.text(found)
        self.assertIn("osu_latency, 8 B: 0.50x openmpi (the best peer), better", text)
        self.assertRegex(text, r"osu_latency, 8 B: 0.6\dx rc_verbs, better")
        self.assertIn("1 better, 1 WORSE, 1 within the noise; worse at 16 B", text)
        self.assertRegex(text, r"1 MiB +3.00x \+ +1.50x \+ +mpich")
        self.assertIn("osu_bw, 1 MiB: 0.90x ib_read_bw, WORSE", text)

    def test_a_run_on_the_wrong_path_is_listed_and_not_counted(self) -> None:
        found = samples.results({("osu_latency", "skiff"): {8: 1}}, rounds=1)
        found.runs.append(replace(found.runs[0], values={8: 99}, error="UCP chose tcp/lo"))
        self.assertRegex(report.text(found), r"(?s)8 B +1.00\n.*1 of skiff in osu_latency: UCP")


class Tune(unittest.TestCase):
    def advice(self, benchmark: str, ours: str, theirs: str, times: list[float]) -> list[str]:
        sizes = {1024 << n: time for n, time in enumerate(times)}
        figures = {(benchmark, ours): sizes, (benchmark, theirs): dict.fromkeys(sizes, 10.0)}
        return [line for line in tune.advice(samples.results(figures)) if line[0] != "#"]

    def test_rendezvous_starts_where_it_pays_for_good(self) -> None:
        for times, lines in (
            ([20, 9, 15, 8, 10.5, 5], ["UCX_RNDV_THRESH=intra:auto,inter:8192"]),
            ([20, 15, 12.5], []),
            ([10.01, 9.99, 9.99], []),
        ):
            self.assertEqual(self.advice("osu_latency", "rendezvous", "eager", times), lines)

    def test_multicast_ends_where_it_last_pays(self) -> None:
        wins = ["UCX_SKIFF_BCAST_MCAST_MAX_SIZE=4096", "UCX_SKIFF_BCAST_MCAST_MIN_NODES=8"]
        for times, lines in (
            ([5, 10.5, 8, 10, 20, 9], wins),
            ([12.5, 15, 20], ["UCX_SKIFF_BCAST=tree"]),
            ([10.01, 9.99, 9.99], []),
        ):
            self.assertEqual(self.advice("osu_bcast", "multicast", "tree", times), lines)
