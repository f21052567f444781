"""The real stages: import, build and verify a model, and keep its library."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..checks.finding import Finding
from ..checks.rules.tvm.over_budget import OverBudget
from ..checks.rules.tvm.unverified import Unverified
from ..checks.rules.tvm.wrong_result import WrongResult
from ..config.profile import installed_release
from ..config.settings import STAGES, Settings, SettingsError, Stage
from ..graph import storage
from ..graph.inference import infer
from ..graph.model import Model
from ..graph.samples.files import read_arrays
from ..importer import compilation, library, targets, trials, worker
from ..importer.build import Build, require_linker
from ..importer.compilation import Compilation
from ..importer.compiled import Compiled
from ..importer.cutting import Cutter
from ..importer.failure import Failure
from ..importer.measurements import Measurements
from ..importer.reference import ONNX_RUNTIME
from ..importer.reproduction import reproduction
from ..importer.stock import Setback, Stock, first_setback
from ..importer.targets import PLAIN, Machine
from ..importer.tolerance import Tolerance
from ..importer.trials import Expectation, Lack
from . import selection, stage_findings
from .comparison import Comparison, compare
from .gate import fails
from .report import StageResult, Status

__all__ = ["Comparison", "StageOutcome", "compare", "run_stages"]

QUICK_SECONDS = 0.025
"""What ONNX Runtime takes for the inputs on which the stock build, some 50 times slower, is run as well."""
LARGEST_UNASKED_LINK = 1 << 29
"""The bytes of weights past which no library is linked only to learn its size."""


@dataclass
class StageOutcome:
    stages: dict[Stage, StageResult]
    """For import, build and verify; those not reached are skipped."""
    findings: list[Finding] = field(default_factory=list)
    reproduction: tuple[str, ...] = ()
    """The lines of stock TVM that do what passed."""
    measurements: Measurements | None = None
    files: tuple[Path, ...] = ()
    """What `--library` wrote: the library, its manifest, and its parameters if they are kept."""
    compiled: Compiled | None = None


def run_stages(model: Model, settings: Settings, progress: Callable[[str], None]) -> StageOutcome:
    """Takes a pinned model through the stages up to `settings.until`.

    Raises `SettingsError` for a wrong release, target or inputs file, and for a library that cannot be made.
    """
    require_release(settings)
    for file in settings.inputs:
        read_arrays(file)
    if settings.library:
        library.check_destination(settings.library)
    with ExitStack() as stack:
        return _Run(model, settings, stack).through_stages(progress)


def require_release(settings: Settings) -> None:
    if (installed := installed_release()) is None:
        raise SettingsError("the real stages need TVM: install apache-tvm, or pass --until lint")
    if settings.tvm not in (None, installed):
        raise SettingsError(
            f"the real stages cannot run for TVM {settings.tvm}, since {installed} is installed: "
            f"pass --until lint, or install 'apache-tvm=={settings.tvm}.*'"
        )


class _Run:
    """The stock build gives the verdict. The scheduled one is made beside it, and kept if it is right too."""

    def __init__(self, model: Model, settings: Settings, stack: ExitStack) -> None:
        self.model, self.settings, self.stack = model, settings, stack
        self.outcome = StageOutcome(dict.fromkeys(STAGES[1:], StageResult("skipped")))
        rules = selection.active_rules(settings) if OverBudget.name() in settings.options else ()
        self.budget = next((rule for rule in rules if isinstance(rule, OverBudget)), None)
        self.needs_library = bool(
            settings.library or (self.budget and self.budget.options["library-mb"] < math.inf)
        )
        self.machine = self.stock_machine = PLAIN
        self.expected: Expectation | None = None
        self.fallback: Setback | None = None

    def through_stages(self, progress: Callable[[str], None]) -> StageOutcome:
        steps = {"import": self._import, "build": self._build, "verify": self._verify}
        for stage in STAGES[1 : STAGES.index(self.settings.until) + 1]:
            progress(stage)
            started = time.perf_counter()
            try:
                problem = steps[stage]()
            except Failure as failure:
                problem = Setback(stage, failure)
            seconds = time.perf_counter() - started
            self.outcome.stages[stage] = StageResult(self._record(problem, progress), seconds)
            if problem:
                break
        self._conclude()
        return self.outcome

    def _import(self) -> None:
        settings = self.settings
        self.imported = self.stack.enter_context(
            worker.start(Compilation(self.model, settings.keep_params), settings.timeout, compilation.MODULES)
        )
        if settings.target or settings.pipeline == "scheduled":
            self.machine = self._resolve(settings.target)
            self.stock_machine = self.machine if settings.target else PLAIN
        if self.needs_library:
            require_linker(self.machine, settings.library)
        self.imported.call(Compilation.import_model)

    def _resolve(self, target: str | None) -> Machine:
        try:
            return self.imported.call(targets.resolve, target)
        except Failure as failure:
            if not failure.is_the_models:
                raise
            reason = failure if failure.kind == "error" else "LLVM cannot build for it"
            raise SettingsError(
                f"cannot use the target '{target}': {reason}; try {targets.EXAMPLE}"
            ) from None

    def _build(self) -> None:
        self.scratch = Path(self.stack.enter_context(worker.scratch_folder()))
        self.kept = self.stock = self._begin(self.stock_machine, scheduled=False)
        if self.settings.pipeline == "scheduled":
            self.kept = self._begin(self.machine, scheduled=True)
        self.stock.finish()
        try:
            if self.kept.scheduled:
                self.kept.finish()
            self._link()
        except Failure as failure:
            if not self._fall_back(Setback("build", failure)):
                raise

    def _begin(self, machine: Machine, *, scheduled: bool) -> Build:
        return Build(self.stack.enter_context(self.imported.fork()), machine, scheduled=scheduled)

    def _link(self) -> None:
        weights = sum(map(storage.raw_size, self.model.proto.graph.initializer)) * (
            not self.settings.keep_params
        )
        if self.needs_library or weights <= LARGEST_UNASKED_LINK:
            suffix = self.settings.library.suffix if self.settings.library else ".so"
            self.kept.link(self.scratch / f"{self.kept.pipeline}{suffix}", required=self.needs_library)
        self.measured = self.kept.measurements()

    def _fall_back(self, setback: Setback) -> bool:
        """Turns to the stock build, if the fault may be the scheduled one's."""
        if not self.kept.scheduled or setback.failure.kind == "interrupted":
            return False
        self.kept.worker.end()
        self.kept, self.fallback = self.stock, setback
        self._link()
        return True

    def _verify(self) -> Setback | Lack | None:
        if self.machine.obstacle:
            advice = "pass --until build, and verify on such a machine or without --target"
            return Lack(f"the build was not run, since {self.machine.obstacle}", advice)
        reference = self.stack.enter_context(worker.start(self.model, self.settings.timeout, trials.MODULES))
        try:
            expected = reference.call(trials.expect, self.settings)
        except Failure as failure:
            if failure.kind == "interrupted":
                raise
            return Lack(
                f"the reference gave no outputs: {failure}", "try --inputs FILE.npz, or pass --until build"
            )
        if isinstance(expected, Lack):
            return expected
        if relative := WrongResult(self.settings.options.get(WrongResult.name())).options["tolerance"]:
            expected.tolerance = replace(expected.tolerance, relative=relative)
        self.expected, cases = expected, expected.trials

        setback = first_setback(self.kept.worker, cases, expected.tolerance)
        if setback and self._fall_back(setback):
            setback = first_setback(self.stock.worker, cases, expected.tolerance)
        elif not setback and self.kept.scheduled:
            quick = [trial for trial in cases if trial.seconds <= QUICK_SECONDS]
            setback = first_setback(self.stock.worker, quick, expected.tolerance)
        if setback and expected.is_random and setback.failure.signature == ("mismatch", "values"):
            return Lack(
                "the model's outputs are random", "export it in inference mode, or pass --until build"
            )
        if not setback:
            self.outcome.findings += stage_findings.weaknesses(expected)
            self._time(reference, expected)
        return setback

    def _time(self, reference: worker.Worker[Model], expected: Expectation) -> None:
        trial = max(expected.trials, key=lambda trial: sum(array.size for array in trial.feeds.values()))
        seconds, threads = self.kept.worker.call(Compilation.latency, list(trial.feeds.values()))
        peer = None
        if expected.reference == ONNX_RUNTIME:
            with suppress(Failure):  # Its optimiser refuses a few models that it can run.
                peer = 1000 * reference.call(trials.latency, trial.feeds, threads)
        self.measured = replace(
            self.measured,
            latency_ms=1000 * seconds,
            onnxruntime_latency_ms=peer,
            threads=threads,
            input_shapes=trial.shapes,
        )

    def _record(self, problem: Setback | Lack | None, progress: Callable[[str], None]) -> Status:
        if problem is None:
            return "passed"
        if isinstance(problem, Lack):
            finding = Unverified.finding(f"not verified: {problem.reason}", problem.advice)
        else:
            progress("find the node")
            stock = Stock(self.settings.keep_params, self.settings.timeout, self.stock_machine)
            tolerance = self.expected.tolerance if self.expected else Tolerance()
            node = stock.locate(Cutter(self.model, infer(self.model)), problem, tolerance)
            finding = stage_findings.of_setback(
                problem, node, self.expected.reference if self.expected else ""
            )
        self.outcome.findings.append(finding)
        return "undecided" if finding.undecided else "failed"

    def _conclude(self) -> None:
        outcome, settings = self.outcome, self.settings
        statuses = {stage: result.status for stage, result in outcome.stages.items()}
        if statuses["import"] != "passed" or "failed" in statuses.values():
            return
        is_built = statuses["build"] == "passed"
        outcome.reproduction = reproduction(self.model, settings, self.stock_machine if is_built else None)
        outcome.compiled = Compiled(self.model, settings.keep_params)
        if not is_built:
            return
        kept = self.kept
        outcome.compiled = replace(outcome.compiled, machine=kept.machine, scheduled=kept.scheduled)
        outcome.measurements = self.measured
        if self.fallback:
            outcome.findings.append(stage_findings.of_fallback(self.fallback))
        overruns = list(self.budget.check(self.measured.spent())) if self.budget else []
        outcome.findings += overruns
        is_over = any(fails(selection.with_severity(f, settings), settings.fail_on) for f in overruns)
        if settings.library and not is_over and (statuses["verify"] != "undecided" or self.machine.obstacle):
            outcome.files = library.keep(kept, self.model, settings.library, self.measured, self.expected)
