"""The worker that runs on each node, and the proxies that send it a job's calls and checks."""

from dataclasses import replace
from typing import Any, cast

from redraft.core.check import Check, CheckContext
from redraft.core.errors import CallFailed, ModelError, describe
from redraft.core.job import Job
from redraft.core.nesting import InnerLoop
from redraft.core.records.messages import OnText, Reply, Request
from redraft.core.records.verdict import Verdict
from redraft.core.steps.budget import Budget
from redraft.core.steps.calls import Backend
from redraft.models.provider import ProviderBackend


class Node:
    """An async actor, so that it has many rows in flight. Errors go back as values, which Ray leaves alone."""

    async def ready(self) -> None:
        pass

    async def send(self, backend: Backend, request: Request) -> Reply | ModelError:
        try:
            return await backend.send(request, None)
        except ModelError as error:
            return error

    async def verdict(self, check: Check, draft: str, context: CheckContext) -> Verdict:
        try:
            check.prepare()
            return await check.verdict(draft, context)
        except (Exception, SystemExit) as error:
            return Verdict(error=describe(error))


class Cluster:
    def __init__(self, workers: list[Any], capped: bool) -> None:
        self._load = dict.fromkeys(workers, 0)
        self.capped = capped

    async def call(self, method: str, *arguments: Any, once: bool = False) -> Any:
        worker = min(self._load, key=self._load.__getitem__)
        self._load[worker] += 1
        try:
            if not once:
                return await getattr(worker, method).remote(*arguments)
            await worker.ready.remote()  # Ray retries this until a lost worker is back.
            return await getattr(worker, method).options(max_task_retries=0).remote(*arguments)
        finally:
            self._load[worker] -= 1

    def spread(self, job: Job) -> Job:
        worker = self._model(job.worker)
        return replace(
            job,
            worker=worker,
            judge=worker if job.judge is job.worker else self._model(job.judge),
            reviser=self._model(job.reviser),
            checks=tuple(map(self.check, job.checks)),
        )

    def check(self, check: Check) -> Check:
        """A judged check stays here, since its calls are steps of the run."""
        return check if check.judged else RemoteCheck(check, self)

    def _model(self, model: Any) -> Any:
        if isinstance(model, InnerLoop):
            return InnerLoop(self.spread(model.job))
        return RemoteBackend(model, self) if isinstance(model, Backend) else model


class RemoteBackend(Backend):
    def __init__(self, backend: Backend, cluster: Cluster) -> None:
        self._backend, self._cluster = backend, cluster
        self.name, self.max_tokens, self.takes_tools = backend.name, backend.max_tokens, backend.takes_tools

    def prepare(self, budget: Budget) -> None:
        self._backend.prepare(budget)

    def most_cost(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._backend.most_cost(input_tokens, output_tokens)

    async def send(self, request: Request, on_text: OnText | None) -> Reply:
        from ray.exceptions import RayActorError, RayError

        backend = self._backend.portable() if isinstance(self._backend, ProviderBackend) else self._backend
        # Tools run here, so a node needs only their descriptions.
        request = replace(request, tools=tuple(replace(tool, call=cast(Any, None)) for tool in request.tools))
        try:
            # A retry by Ray would be a second bill with no reservation, so under a cap the engine retries.
            reply: Reply | ModelError = await self._cluster.call("send", backend, request, once=self._cluster.capped)
        except RayActorError as error:
            raise CallFailed("A node was lost.", retry=self._cluster.capped, maybe_billed=True) from error
        except (RayError, TypeError) as error:
            cause = str(error).strip().splitlines()[-1]
            raise ModelError(f"{self.name} cannot run on the cluster: {cause}", fatal=True) from error
        if isinstance(reply, ModelError):
            raise reply
        return reply


class RemoteCheck(Check):
    def __init__(self, check: Check, cluster: Cluster) -> None:
        self._check, self._cluster = check, cluster
        self.name, self.sources, self.form = check.name, check.sources, check.form
        self.conditions = check.conditions

    async def verdict(self, draft: str, context: CheckContext) -> Verdict:
        context = replace(context, judging=cast(Any, None))
        return cast(Verdict, await self._cluster.call("verdict", self._check, draft, context))

    def identity(self) -> tuple[Any, ...]:
        return self._check.identity()

    def requirements(self) -> tuple[str, ...]:
        return self._check.requirements()

    def value(self, draft: str) -> Any:
        return self._check.value(draft)
