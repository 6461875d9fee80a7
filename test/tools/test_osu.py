"""OSU's tables are read as people keep them."""

import unittest

from bench import osu
from samples import LATENCIES, LATENCY, RATE


class Tables(unittest.TestCase):
    def only(self, text: str) -> osu.Table:
        tables, complaints = osu.read(text)
        self.assertEqual((len(tables), complaints), (1, []))
        return tables[0]

    def test_prefixes_of_mail_and_launchers_change_nothing(self) -> None:
        prefixes = (
            "> ",
            ">> > ",
            "[0] ",
            "[1,0]<stdout>:",
            " 0: ",
            "n1: ",
            "2024-01-02T03:04:05Z ",
        )
        for prefix in prefixes:
            with self.subTest(prefix):
                table = self.only("\r\n\r\n".join(prefix + line for line in LATENCY.splitlines()))
                self.assertEqual((table.program, table.values), ("osu_latency", LATENCIES))

    def test_titles_of_old_and_new_versions_name_their_program(self) -> None:
        for title, program, version, unit in (
            ("MPI Latency Test (Version 2.2)", "osu_latency", "2.2", "us"),
            ("MPI-CUDA Bandwidth Test v5.3", "osu_bw", "5.3", "MB/s"),
            ("MPI Bi-Directional Bandwidth Test v7.5", "osu_bibw", "7.5", "MB/s"),
            ("MPI Bidirectional Bandwidth Test (Version 2.0)", "osu_bibw", "2.0", "MB/s"),
            ("MPI Broadcast Latency Test", "osu_bcast", "", "us"),
            ("MPI Allreduce Latency Test v5.3.2", "osu_allreduce", "5.3.2", "us"),
            ("MPI Allgather Latency Test v5.3.2", None, "5.3.2", "us"),
            ("MPI_Put Bandwidth Test v4.4", "osu_put_bw", "4.4", "MB/s"),
            ("MPI_Put Bi-directional Bandwidth Test v7.5", "osu_put_bibw", "7.5", "MB/s"),
            ("MPI_Get_accumulate latency Test v7.5", "osu_get_acc_latency", "7.5", "us"),
        ):
            table = self.only(f"# OSU {title}\n1\t2.000000\n")
            self.assertEqual((table.program, table.version, table.unit), (program, version, unit))

    def test_a_message_rate_is_the_second_column(self) -> None:
        self.assertEqual(self.only(RATE).values, {1: 4e6, 2: 3.5e6})

    def test_tables_are_found_among_a_jobs_lines_each_with_its_command(self) -> None:
        noisy = LATENCY.replace("2   ", "[17.5] [n1:7:0] x.c:9 UCX WARN 3 things\n2   ")
        tables, complaints = osu.read(
            f"Job 12 starts\n[me@n1 ~]$ mpirun -n 2 ./osu_latency\n{noisy}2 ranks ended\n"
            f"mpirun ./osu_bw\n{RATE}> % srun -N2 $OSU/osu_latency -i 5\n{LATENCY}"
        )
        self.assertEqual(complaints, [])
        self.assertEqual([t.values for t in tables], [LATENCIES, {1: 4e6, 2: 3.5e6}, LATENCIES])
        self.assertEqual(
            [table.command for table in tables],
            ["mpirun -n 2 ./osu_latency", "", "srun -N2 $OSU/osu_latency -i 5"],
        )

    def test_a_header_alone_starts_a_table_with_the_title_only_if_it_fits(self) -> None:
        rest = LATENCY.partition("\n")[2]
        tables, _ = osu.read(f"{LATENCY}{rest}# Size Bandwidth (MB/s)\n1 3.00\n")
        self.assertEqual(
            [(table.program, table.unit) for table in tables],
            [("osu_latency", "us"), ("osu_latency", "us"), (None, "MB/s")],
        )

    def test_a_damaged_row_is_left_out_and_named(self) -> None:
        for row, cause in (
            ("8 1,25", "decimal point"),
            ("8 1,025.00", "as OSU writes"),
            ("8 13", "as OSU writes"),
            ("8 [17.5] UCX WARN", "as OSU writes"),
            ("8 1.25 Fail", "validation"),
            ("1 9.00", "follows size 4"),
        ):
            tables, (complaint,) = osu.read(LATENCY + row)
            self.assertEqual(tables[0].values, LATENCIES)
            self.assertRegex(complaint, f"^line 7, .*{cause}")
