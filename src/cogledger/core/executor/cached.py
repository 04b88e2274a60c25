"""The executor, which caches each task's result in the store."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from cogledger.core.executor.process_pool import TaskFunction, run_locally, run_single_threaded
from cogledger.core.progress import track_progress
from cogledger.core.store import Store

# By task key, a function that reads the task's result from a stage's previous output.
PreviousResults = Mapping[str, TaskFunction]


@dataclass(frozen=True)
class Task:
    """`key` must hash all that the result depends on, including code. `function` must pickle."""

    key: str
    speakers: Sequence[str]
    function: TaskFunction


@dataclass(frozen=True)
class CachedExecutor:
    """Runs the tasks whose results the store lacks.

    With `runs_user_code`, workers are spawned on this machine: the user's code may not be
    fork-safe, and a cluster's worker could have imported an older version of it.
    """

    store: Store
    max_workers: int | None = None
    cluster_address: str | None = None
    runs_user_code: bool = False

    def run_tasks(
        self,
        kind: str,
        tasks: Sequence[Task],
        description: str,
        previous: PreviousResults | None = None,
    ) -> Iterator[bytes]:
        """Run every uncached task, then return an iterator that reads one result at a time.

        Args:
            kind: The store's namespace for the results.
            tasks: The results are in this order.
            description: The progress bar's label.
            previous: Results that take precedence over the store. With them, a clone keeps what
                it pulled, although its processor would round differently.

        Raises:
            UserError: A worker died, or the cluster is unusable. Completed tasks stay cached.
        """
        previous = previous or {}
        distinct = {task.key: task for task in tasks if task.key not in previous}.values()
        if missing := [task for task in distinct if self.store.get(kind, task.key) is None]:
            with closing(self._dispatch_functions([task.function for task in missing])) as results:
                for index, result in track_progress(results, description, len(missing)):
                    self.store.put(kind, missing[index].key, result, missing[index].speakers)
        return (
            previous[task.key]() if task.key in previous else self.run_task(kind, task)
            for task in tasks
        )

    def run_task(self, kind: str, task: Task) -> bytes:
        """Return the task's result from the store, or compute it in this process and store it."""
        if (result := self.store.get(kind, task.key)) is None:
            result = run_single_threaded(task.function)
            self.store.put(kind, task.key, result, task.speakers)
        return result

    def _dispatch_functions(self, functions: list[TaskFunction]) -> Generator[tuple[int, bytes]]:
        if self.cluster_address and not self.runs_user_code:
            from cogledger.core.executor.cluster import run_on_cluster

            return run_on_cluster(functions, self.cluster_address, self.store.directory)
        return run_locally(functions, self.max_workers, allow_fork=not self.runs_user_code)
