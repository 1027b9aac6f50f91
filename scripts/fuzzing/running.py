"""One target in this process: under atheris, or on its known inputs."""

import hashlib
import os
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from importlib import import_module
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from fuzzing import PRODUCT, TARGETS, files_of
from fuzzing.mutating import Mutator

if TYPE_CHECKING:
    from fuzzing.stage import Stage

Check = Callable[[bytes], None]

_MOST_BYTES = 16 * 1024
_MOST_FOLLOWED = 30


def replay(name: str, scratch: Path, work: Path) -> None:
    stage, target = _prepare(name, scratch)
    inputs = target.seeds(stage) + [path.read_bytes() for path in sorted(work.glob("finding-*"))]
    for data in inputs:
        target.check(stage, data)
        if hasattr(target, "follow"):
            target.follow(stage, data)
    print(f"{name}: {len(inputs)} inputs passed, for {len(files_of(name))} files")


def fuzz(name: str, scratch: Path, work: Path, seconds: int) -> None:
    import atheris

    (corpus := work / "corpus").mkdir(parents=True, exist_ok=True)
    (seeded := scratch / "seeds").mkdir()
    guides = [".".join(f.relative_to(PRODUCT.parent).with_suffix("").parts) for f in files_of(name)]
    # Kept open, since the product imports much of itself on first use.
    with atheris.instrument_imports(include=guides), open(work / "libfuzzer.log", "w") as log:
        os.dup2(log.fileno(), 2)
        stage, target = _prepare(name, scratch)
        for number, seed in enumerate(seeds := target.seeds(stage)):
            (seeded / str(number)).write_bytes(seed)
        check, executions = _Findings(name, partial(target.check, stage), work), 0
        deadline = time.process_time() + seconds

        def run(data: bytes) -> None:
            nonlocal executions
            executions += 1
            check(data)
            if time.process_time() > deadline:
                print(f"{name}: {executions:,} executions in {seconds} s", flush=True)
                os._exit(bool(check.smallest))

        flags = [f"-max_len={_MOST_BYTES}", "-timeout=30", f"-artifact_prefix={work}/finding-"]
        # Fuzz() replaces atheris.Mutate, so it is looked up late.
        mutator = Mutator(seeds, files_of(name), lambda data, most: atheris.Mutate(data, most))
        atheris.Setup([name, *flags, str(corpus), str(seeded)], run, custom_mutator=mutator)
        atheris.Fuzz()


def review(name: str, scratch: Path, work: Path) -> None:
    """Measure what the kept inputs cover, and follow the latest of them all the way."""
    from coverage import Coverage

    kept = sorted(work.glob("corpus/*"), key=os.path.getmtime)
    measure = Coverage(data_file=None, config_file=False, include=[*map(str, files_of(name))])
    with measure.collect():
        stage, target = _prepare(name, scratch)
        check = _Findings(name, partial(target.check, stage), work)
        for data in target.seeds(stage) + [path.read_bytes() for path in kept]:
            check(data)
    covered = measure.report(file=(report := StringIO()), show_missing=True)
    (work / "coverage.txt").write_text(report.getvalue())
    print(f"{name}: {len(kept):,} inputs kept, which run {covered:.0f}% of its files' lines")
    follow = _Findings(name, lambda data: target.follow(stage, data), work)
    for path in kept[-_MOST_FOLLOWED:] if hasattr(target, "follow") else ():
        follow(path.read_bytes())
    sys.exit(bool(check.smallest or follow.smallest))


def _prepare(name: str, scratch: Path) -> tuple["Stage", ModuleType]:
    from fuzzing.stage import Stage

    return Stage(scratch, name), import_module(f"fuzzing.{TARGETS[name][0]}")


class _Findings:
    """A check that goes on after a failure: one run should find every kind."""

    def __init__(self, name: str, check: Check, work: Path) -> None:
        self._name, self._check, self._work = name, check, work
        self.smallest: dict[str, int] = {}

    def __call__(self, data: bytes) -> None:
        try:
            self._check(data)
        except Exception as error:
            self._keep(error, data)

    def _keep(self, error: Exception, data: bytes) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [f for f in frames if {"apx_ls", "fuzzing"} & set(Path(f.filename).parts)][-1]
        place = f"{type(error).__name__} at {Path(ours.filename).name}:{ours.lineno}"
        path = self._work / f"finding-{hashlib.sha1(place.encode()).hexdigest()[:8]}"
        if place not in self.smallest:
            print(f"{self._name}: {place}: {error!a:.300}\n  {path}", flush=True)
        if len(data) < self.smallest.get(place, sys.maxsize):
            self.smallest[place] = len(data)
            path.write_bytes(data)
