"""Finds the tables of the OSU micro-benchmarks in text, as people keep it."""

import re
from dataclasses import dataclass, field

# What mail, launchers and logs put before a line.
_PREFIX = re.compile(
    r"""(?: \s* (?:
        [>|]                                        # a quotation
      | \[ [^\]]* \] (?: <std(?:out|err)> )? :?     # [0], [1,0]<stdout>:, [12:00:01]
      | \d{4}-\d\d-\d\d [T\ ] [\d:.,]+ (?: Z | [+-]\d\d:?\d\d )?
      | [\w.-]+ : (?= \s )                          # srun's 0:, pdsh's host:
    ) )* \s*""",
    re.VERBOSE,
)
_TITLE = re.compile(r"\bOSU[ -]((?:MPI|OpenSHMEM|UPC|NCCL|XCCL).*?) (?:Test|Benchmark)\b(.*)")
_HEADER = re.compile(r"#?\s*Size\s.*(\(us\)|MB/s|Messages/s)", re.IGNORECASE)
_ROW = re.compile(r"(\d+)((?:\s+\d+\.\d+)+)(?:\s+\d+)*(?:\s+(Pass|Fail))?")
_LAUNCHERS = "mpirun|mpiexec|prterun|srun|aprun"
_COMMAND = re.compile(rf"(?:^|[$%#>] )([^$%#>]*\b(?:{_LAUNCHERS}).*\bosu_\w+.*)")

PROGRAMS = {
    "latency": "osu_latency",
    "bandwidth": "osu_bw",
    "bidirectionalbandwidth": "osu_bibw",
    "multiplebandwidth/messagerate": "osu_mbw_mr",
    "broadcastlatency": "osu_bcast",
    "allreducelatency": "osu_allreduce",
    "putlatency": "osu_put_latency",
    "getlatency": "osu_get_latency",
    "putbandwidth": "osu_put_bw",
    "getbandwidth": "osu_get_bw",
    "putbidirectionalbandwidth": "osu_put_bibw",
    "accumulatelatency": "osu_acc_latency",
    "getaccumulatelatency": "osu_get_acc_latency",
    "fetchandoplatency": "osu_fop_latency",
    "compareandswaplatency": "osu_cas_latency",
}


@dataclass
class Table:
    title: str  # as in "MPI Latency"; empty if it was cut off
    version: str
    command: str
    header: str = ""
    values: dict[int, float] = field(default_factory=dict)

    @property
    def program(self) -> str | None:
        return PROGRAMS.get(re.sub(r"^MPI(-\w+)?|[ _-]", "", self.title).lower())

    @property
    def unit(self) -> str:
        text = (self.header or self.title).lower()
        if "messages/s" in text or "message rate" in text:
            return "msg/s"
        return "MB/s" if "mb/s" in text or "bandwidth" in text else "us"


def version(text: str) -> str:
    title = _TITLE.search(text)
    number = re.search(r"\d[\d.]*\d", title[2]) if title else None
    return number[0] if number else ""


def read(text: str) -> tuple[list[Table], list[str]]:
    """Gives the tables, and a complaint for each line that looks like a row and is left out."""
    tables: list[Table] = []
    complaints = []
    command = ""
    for number, raw in enumerate(text.splitlines(), 1):
        line = " ".join(_PREFIX.sub("", raw, count=1).split())
        if typed := _COMMAND.search(line):
            command = typed[1]
        elif title := _TITLE.search(line):
            tables.append(Table(title[1], version(line), command))
            if not re.search(rf"\b{tables[-1].program or 'osu_.*'}\b", command):
                tables[-1].command = ""  # it started another program
            command = ""
        elif _HEADER.match(line):
            last = tables[-1] if tables else Table("", "", command)
            if not tables or last.values:
                # One title serves a table for each datatype, but not one with other columns.
                same = not tables or (last.header == line and not command)
                blank = Table("", "", command)
                tables.append(Table(last.title, last.version, last.command) if same else blank)
                command = ""
            tables[-1].header = line
        elif tables and (cause := _add_row(tables[-1], line)):
            complaints.append(f"line {number}, '{line[:60]}', is left out: {cause}")
    return [table for table in tables if table.values], complaints


def _add_row(table: Table, line: str) -> str | None:
    last = next(reversed(table.values), None)
    row = _ROW.fullmatch(line)
    if not row:
        if re.fullmatch(r"\d+( \d+,\d+)+", line):
            return "OSU writes a decimal point, not a comma"
        due = ("0", "1") if last is None else (str(max(2 * last, 1)),)
        damaged = line.partition(" ")[0] in due or re.fullmatch(r"\d+([ ,;]+[\d.,]+)+", line)
        return "it is not a size and its figures, as OSU writes them" if damaged else None

    size, figures = int(row[1]), row[2].split()
    column = 1 if table.unit == "msg/s" else 0
    if last is not None and size <= last:
        return f"it follows size {last}. If it starts another table, put OSU's title above it"
    if row[3] == "Fail":
        return "its data failed OSU's validation"
    if column >= len(figures):
        return "it has no message rate"
    table.values[size] = float(figures[column])
    return None
