"""Places the ranks of a job, and runs it to its end or its time limit."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .common import Failure

SCRIPTS = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Launcher:
    program: Path
    hydra: bool = False  # MPICH's and MVAPICH's; the others are PRRTE

    def command(self, ranks: Sequence[tuple[str, list[str]]]) -> list[str]:
        """Each rank is a host and a command. The launcher binds none of them."""
        words = [str(self.program)]
        if self.hydra:
            words += ["-bind-to", "none", "-hosts", ",".join(host for host, _ in ranks)]
        else:
            words += ["--bind-to", "none", "--map-by", "slot:oversubscribe"]
            if "PRTE_ALLOW_RUN_AS_ROOT_CONFIRM" in os.environ:
                words += ["--allow-run-as-root"]  # Open MPI's mpirun reads other variables
        for host, command in ranks:
            words += ["-n", "1", *([] if self.hydra else ["-H", host]), *command, ":"]
        return words[:-1]


@dataclass(frozen=True)
class Outcome:
    output: str
    log: str
    error: str | None


def run(command: list[str], timeout: float) -> Outcome:
    # A rank gets UCX's settings on its command line, so that all hosts have the same.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("UCX_")}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        try:
            job = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        except OSError as problem:
            raise Failure(f"cannot run {command[0]}: {problem.strerror}") from problem
        try:
            status = _wait(job, timeout)
            error = f"it ended with status {status}" if status else None
        except subprocess.TimeoutExpired:
            error = f"it had not ended after {timeout:g} s; --timeout allows more"
        finally:
            _end(job)
        output.seek(0)
        log.seek(0)
        return Outcome(
            output.read().decode(errors="replace"), log.read().decode(errors="replace"), error
        )


def _wait(job: "subprocess.Popen[bytes]", timeout: float) -> int:
    """Waits in short steps, so that a suspension of this process costs only one of them."""
    steps = max(8, int(timeout))
    for _ in range(steps - 1):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return job.wait(timeout / steps)
    return job.wait(timeout / steps)


def _end(job: "subprocess.Popen[bytes]") -> None:
    """Asks first, since only the launcher can end the ranks on other hosts."""
    if job.poll() is None:
        job.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            _wait(job, 10)
    if job.poll() is None:
        os.killpg(job.pid, signal.SIGKILL)
        job.wait()
