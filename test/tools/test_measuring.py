"""skiff-bench compare and tune, with real programs on the simulated device."""

import json
import os
import shutil
import subprocess
from typing import Any

import samples

SIM = ("skiff-sim",)
TINY = ("--sizes", "8", "--iterations", "40", "-o", "out.json")


class Measuring(samples.CommandTest):
    def saved(self) -> Any:
        return json.loads((self.folder / "out.json").read_text())

    def fake_osu(self, script: str) -> None:
        program = self.folder / "osu/osu_latency"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def test_compare_runs_each_stack_on_its_own_path(self) -> None:
        mvapich = f"{os.environ['SKIFF_TEST_MPICH']}/../mvapich"
        options = ("--rounds", "1", "--benchmarks", "osu_latency", "--mvapich", mvapich)
        table, progress = self.bench("compare", *TINY, *options, under=SIM)

        routes = {run["stack"]: run["route"] for run in self.saved()["runs"]}
        self.assertEqual(
            list(routes), ["skiff", "skiff-no-ring", "skiff-hybrid", "rc_verbs", "mvapich"]
        )
        self.assertEqual(routes["skiff-hybrid"]["lanes"], ["skiff/sim0:1"])
        self.assertGreater(routes["skiff-hybrid"]["counters"]["promotions"], 0)
        self.assertGreater(routes["skiff"]["counters"]["ring_sent"], 0)
        self.assertEqual(routes["skiff-no-ring"]["counters"]["ring_sent"], 0)
        self.assertEqual(routes["mvapich"]["lanes"], ["rc_verbs/sim0:1"])
        self.assertIn("/mvapich/lib/", routes["mvapich"]["libraries"][1])
        self.assertEqual(self.saved()["summary"][0]["best_peer"], "mvapich")
        self.assertIn("SIMULATED", table)
        self.assertIn("[5/5]", progress)
        self.assertEqual(self.bench("report", "out.json")[0], table)

    def test_compare_times_collectives_and_a_vector_type(self) -> None:
        names = ["osu_latency_vector", "osu_barrier", "osu_allreduce"]
        options = ("--rounds", "1", "--benchmarks", ",".join(names), "--stacks", "skiff")
        self.bench("compare", *TINY, *options, "--sizes", "64", "--ranks", "3", under=SIM)
        rows = [(row["benchmark"], row["size"]) for row in self.saved()["summary"]]
        self.assertEqual(rows, list(zip(names, [64, 0, 64], strict=True)))
        self.assertIn("vect:16:8", self.saved()["runs"][0]["command"])
        self.assertIn("Barrier latency on 3 ranks", self.bench("report", "out.json")[0])
        self.bench("plot", "out.json")

    def test_compare_times_one_sided_calls_with_no_stack_for_the_ring(self) -> None:
        names = ["osu_put_latency", "osu_get_bw", "osu_fop_latency"]
        stacks = "skiff,skiff-no-ring,skiff-hybrid"
        options = ("--rounds", "1", "--benchmarks", ",".join(names), "--stacks", stacks)
        self.bench("compare", *TINY, *options, "--sizes", "64", under=SIM)
        rows = [(row["benchmark"], row["size"], *row["figures"]) for row in self.saved()["summary"]]
        self.assertEqual(rows, list(zip(names, [64, 64, 1], ["skiff"] * 3, strict=True)))
        self.assertGreater(self.saved()["runs"][2]["route"]["counters"]["atomics"], 0)

    def test_compare_times_bare_verbs(self) -> None:
        options = ("--rounds", "1", "--benchmarks", "bare_lat", "--stacks", "uct-write,ib_send_lat")
        self.bench("compare", *TINY, *options, under=SIM)
        self.assertEqual(list(self.saved()["summary"][0]["figures"]), ["uct-write", "ib_send_lat"])

    def test_tune_runs_each_protocol_and_prints_only_what_ucx_conf_takes(self) -> None:
        options = ("--rounds", "4", "--sizes", "4k", "--iterations", "2", "-o", "out.json")
        lines, _ = self.bench("tune", "--benchmarks", "osu_latency,osu_bcast", *options, under=SIM)

        self.assertRegex(lines, r"\A# .*SIMULATED.*\n((#.*|UCX_\w+=\w+)\n){2,5}\Z")
        self.assertNotIn("not measured", lines)
        counters = {run["stack"]: run["route"]["counters"] for run in self.saved()["runs"]}
        self.assertGreater(counters["rendezvous"]["gets"] + counters["rendezvous"]["puts"], 0)
        self.assertGreater(counters["multicast"]["mcast_bcasts"], 0)
        self.assertGreater(counters["tree"]["tree_bcasts"], 0)

    def test_an_interrupt_keeps_the_runs_that_had_ended(self) -> None:
        command = [*SIM, *self.command, "compare", *TINY]
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as job:
            next(line for line in job.stderr or [] if "[2/" in line)
            job.terminate()
            table, _ = job.communicate()
        self.assertEqual(job.returncode, 130)
        self.assertIn("CUT SHORT", table)
        self.assertFalse(self.saved()["complete"])
        self.assertIn("skiff", self.saved()["summary"][0]["figures"])

    def test_a_pinned_program_that_prints_a_table_without_mpi_does_not_count(self) -> None:
        self.fake_osu("grep Cpus_allowed_list /proc/self/status; echo '# Size (us)'; echo 8 1.00")
        cpu = min(os.sched_getaffinity(0))
        options = ("--osu", "osu", "--benchmarks", "osu_latency", "--stacks", "skiff")
        table, _ = self.bench("compare", *TINY, *options, f"--cpus={cpu}", status=1, under=SIM)
        self.assertIn("2 of skiff in osu_latency: MPI_Init is in no shared library", table)
        self.assertIn("Ranks share CPUs", table)
        self.assertEqual(self.saved()["runs"][0]["log"].count(f"list:\t{cpu}\n"), 2)

    def test_bad_options_are_refused_with_a_remedy(self) -> None:
        (self.folder / "kept").write_text("mine")
        openmpi = f"{shutil.which('prterun')}".removesuffix("/bin/prterun")
        for options, remedy in (
            (("-o", "kept"), "name a new file"),
            (("--sizes", "9:10"), "such as 8:64k"),
            (("--benchmarks", "osu_lat"), "takes osu_latency"),
            (("--device", "sim7"), "takes sim0:1"),
            (("--openmpi", openmpi), "not built for Open MPI.*--openmpi-osu"),
        ):
            self.assertRegex(self.bench("compare", *options, status=2, under=SIM)[1], remedy)
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["mine"])
