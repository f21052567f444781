"""One build of an imported model, in a worker of its own."""

from pathlib import Path

from ..config.settings import SettingsError
from .compilation import Compilation, find_linker
from .failure import Failure
from .measurements import Measurements
from .targets import Machine
from .worker import Worker

ARCHIVE = ".tar"


class Build:
    """Starts at once, and goes on beside whatever the caller does until `finish`."""

    def __init__(self, worker: Worker[Compilation], machine: Machine, *, scheduled: bool) -> None:
        self.worker, self.machine, self.scheduled = worker, machine, scheduled
        self.seconds = 0.0
        self.library: Path | None = None
        self.size: int | None = None
        self._result = worker.begin(Compilation.build, machine, scheduled)

    @property
    def pipeline(self) -> str:
        return "scheduled" if self.scheduled else "stock"

    def finish(self) -> None:
        self.seconds = self._result()

    def measurements(self) -> Measurements:
        return Measurements(self.pipeline, self.machine.options, self.seconds, self.size)

    def link(self, library: Path, *, required: bool) -> None:
        """Where no library is asked for, one is still made if it can be, for its size."""
        linker, is_archive = find_linker(self.machine), library.suffix == ARCHIVE
        if not linker and not is_archive:
            return
        try:
            size = self.worker.call(Compilation.link, library, None if is_archive else linker)
            if linker and not self.machine.obstacle:
                self.worker.call(Compilation.load, library)
        except Failure as failure:
            if self.worker.connection.closed or (required and self.scheduled and failure.is_the_models):
                raise
            if required:
                raise SettingsError(f"cannot link the library: {failure}") from None
        else:
            self.library, self.size = library, size


def require_linker(machine: Machine, library: Path | None) -> None:
    if not find_linker(machine) and not (library and library.suffix == ARCHIVE):
        if triple := machine.foreign_triple:
            need = f"a linker for {triple}: install its g++ or name it in CXX"
        else:
            need = "a linker, and none was found: install g++ or clang, or name one in CXX"
        raise SettingsError(f"a library needs {need}; --library FILE{ARCHIVE} keeps the objects unlinked")
