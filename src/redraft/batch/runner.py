"""What the runs of a batch share: one journal, one budget, one rate limiter, and perhaps a cluster."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace

from redraft.batch.cluster.joining import joined
from redraft.batch.cluster.remote import Cluster
from redraft.batch.plan import BatchPlan, PlannedRow
from redraft.core.errors import ModelError
from redraft.core.identity import digest, run_identity
from redraft.core.job import Job
from redraft.core.limits import require_count
from redraft.core.records.result import Result
from redraft.core.steps.budget import Ledger, require_amount
from redraft.core.steps.rate_limiter import RateLimiter
from redraft.core.steps.run import Step
from redraft.runs.driver import BatchResources, OpenRun, checked_id, new_id, open_run
from redraft.store import history, journal
from redraft.store.database import Database, opened


@dataclass(frozen=True)
class BatchOptions:
    concurrency: int = 8
    batch_id: str | None = None
    requests_per_minute: float | None = None
    ray: str | None = None
    redo_changed: bool = False
    """Whether a row that has changed since it ran is run afresh. If not, the batch is refused."""

    def __post_init__(self) -> None:
        require_count("concurrency", self.concurrency)
        if self.batch_id is not None:
            checked_id(self.batch_id)
        if self.requests_per_minute is not None:
            require_amount("requests_per_minute", self.requests_per_minute)
            if not self.requests_per_minute:
                raise ValueError("requests_per_minute must be over 0.")


@dataclass
class BatchRunner:
    plan: BatchPlan
    id: str
    shared: BatchResources
    database: Database | None
    cluster: Cluster | None
    drafted: bool = False

    @property
    def resumed(self) -> bool:
        return bool(self.database and history.has_batch(self.database, self.id))

    def run_id(self, item: PlannedRow, *parts: str) -> str:
        return "/".join([self.id, _as_part(item.row.id), *parts])

    @contextmanager
    def open(self, item: PlannedRow, run_id: str, job: Job, steps: Sequence[Step] = ()) -> Iterator[OpenRun]:
        origin = journal.Origin(batch=self.id, position=item.position)
        setup = replace(self.plan.setup, job=self.cluster.spread(job) if self.cluster else job, origin=origin)
        with open_run(setup, item.start, run_id, shared=replace(self.shared, steps=steps)) as run:
            yield run

    async def result(self, item: PlannedRow, run: OpenRun) -> Result:
        """One row's error is that row's result."""
        try:
            result = await run.result(item.start)
        except ModelError as error:
            result = replace(_failed(item, run.run.id, error), usage=run.run.usage())
            if run.entry:
                run.entry.finish(result)
        self.drafted |= result.best is not None
        return result

    def is_stopped(self, run_id: str) -> bool:
        """After a bad key or an empty quota, only a run that the journal holds is worth opening."""
        return bool(self.shared.limiter.fatal) and not (self.database and journal.find(self.database, run_id))

    async def run_row(self, item: PlannedRow) -> Result:
        run_id = self.run_id(item)
        if self.is_stopped(run_id):
            return _failed(item, run_id, self.shared.limiter.fatal)
        with self.open(item, run_id, item.job) as run:
            return await self.result(item, run)

    def handle_changes(self, item: PlannedRow, run_id: str, job: Job, redo: bool) -> None:
        """If the run stored under this id has changed, refuses the batch or, with `redo`, sets that run aside."""
        if self.database and (entry := journal.find(self.database, run_id)):
            try:
                journal.refuse_changes(entry, run_identity(job, item.start))
            except ValueError:
                if not redo:
                    raise
                history.set_aside(entry)


@asynccontextmanager
async def running(plan: BatchPlan, options: BatchOptions) -> AsyncIterator[BatchRunner]:
    """Raises at the end if the model failed for good before any row had a draft."""
    plan.validate()
    batch_id, setup = options.batch_id or new_id(), plan.setup
    async with AsyncExitStack() as stack:
        database, cluster, ledger = None, None, Ledger(setup.job.budget)
        if setup.journal:
            database = stack.enter_context(opened(setup.journal))
            stack.enter_context(journal.driving(database, batch_id, "Batch"))
            ledger = Ledger(setup.job.budget, *history.batch_spend(database, batch_id))
        if options.ray is not None:
            cluster = await stack.enter_async_context(joined(options.ray, options.concurrency, ledger.capped))
        runner = BatchRunner(
            plan, batch_id, BatchResources(ledger, RateLimiter(options.requests_per_minute)), database, cluster
        )
        yield runner
        if runner.shared.limiter.fatal and not runner.drafted:
            raise ModelError(str(runner.shared.limiter.fatal), fatal=True)


def _failed(item: PlannedRow, run_id: str, error: ModelError | None) -> Result:
    return Result(status="model_error", message=str(error), task=item.start.task, run_id=run_id)


def _as_part(row_id: str) -> str:
    """A row's id can be any text, and a run's cannot."""
    plain = row_id.isprintable() and "/" not in row_id and len(row_id) <= 80
    return row_id if plain else digest(row_id)[:24]
