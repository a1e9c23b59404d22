"""What each command does. Each imports only what it needs, which keeps the others quick to start."""

import json
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pixelwise.errors import PixelwiseError

if TYPE_CHECKING:
    from pixelwise import Segmenter


def app(given: Namespace) -> None:
    from pixelwise_app.page.server import serve

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that visitors' files are deleted then too.
    serve(given.model, given.host, given.port, given.share, given.public)


def predict(given: Namespace) -> int:
    from tqdm import tqdm

    from pixelwise import batch

    jobs = batch.plan(given.photos, given.out)
    running = batch.run(_load(given), jobs, given.mirror, given.scales)
    outcomes = list(tqdm(running, "Segmenting", len(jobs), unit="photo", leave=False, disable=None))
    batch.write_summary(outcomes, given.out)
    errors = [outcome.error for outcome in outcomes if outcome.error]
    if len(outcomes) <= 20:
        for outcome in outcomes:
            if found := [f"{name} {share:.0%}" for head, _, name, _, share, _ in outcome.rows if head == "main"]:
                print(f"{outcome.job.photo}: {', '.join(found)}")
    for error in errors:
        print(f"Skipped: {error}", file=sys.stderr)
    print(f"Segmented {len(jobs) - len(errors)} of {len(jobs)} photos into {given.out}; see {batch.SUMMARY} there.")
    return 1 if errors else 0


def check(given: Namespace) -> None:
    from pixelwise.outputs import save_image
    from training.check import contact_sheet, describe
    from training.survey import open_dataset

    with open_dataset(given.data, given.void, given.aug) as dataset:
        print(describe(dataset))
        print(f"Contact sheet: {save_image(contact_sheet(dataset), given.sheet or Path(f'{dataset.name}-check.png'))}")
        for problem in dataset.problems:
            print(f"Problem: {problem}")
        if dataset.problems:
            raise PixelwiseError(f"Mend the problems above ({len(dataset.problems)}) before training.")
        print("No problems found.")


def train(given: Namespace) -> int:
    from training import publish as publishing
    from training import train as training
    from training.heap import keep_freed_memory
    from training.run_folder import RECIPE
    from training.survey import open_dataset

    keep_freed_memory()
    if given.push_to_hub:
        publishing.create(given.push_to_hub, given.public)
    changes = {name: getattr(given, name) for name in ("epochs", "batch_size", "size", "tiles", "device")}
    stored = given.out / RECIPE  # A later release may have other defaults than those that the run began with.
    name = given.recipe or (stored if given.resume and stored.exists() else None)
    recipe = training.choose_recipe(given.model, name, **changes)
    with open_dataset(given.data, given.void, given.aug) as dataset, _stop_on_signal() as stop:
        options = {name: getattr(given, name) for name in ("teacher", "unlabelled", "resume", "device")}
        done = training.train(dataset, given.model, given.out, recipe, stop=stop, **options)
    if done and given.push_to_hub:
        try:
            print(publishing.publish(given.out, given.push_to_hub, given.public))
        except PixelwiseError as error:
            retry = f"pixelwise publish {given.out} {given.push_to_hub}"
            raise PixelwiseError(f"{error} The model is safe in {given.out}; upload it with `{retry}`.") from error
    if stop.is_set() and not done:
        print("The same command with --resume carries on from here.")
        return 130
    return 0


def evaluate(given: Namespace) -> None:
    from training import evaluate as evaluating
    from training.report import write_report
    from training.survey import open_dataset

    segmenter = _load(given)
    with open_dataset(given.data, given.void, given.aug) as dataset:
        evaluation = evaluating.evaluate(segmenter, dataset, given.split, given.mirror, given.scales)
        print(json.dumps(evaluation.as_json(), indent=1) if given.json else evaluation.as_text(), flush=True)
        model = Path(given.model).name
        path = given.report or Path(f"{dataset.name}-{model}-report.html")
        write_report(evaluation, segmenter, model, path)
    print(f"Report: {path}", file=sys.stderr)


def export(given: Namespace) -> None:
    from pixelwise.export import export_onnx

    export_onnx(given.model, given.out)
    print(f"Wrote {given.out}")


def publish(given: Namespace) -> None:
    from training import publish as publishing

    print(publishing.publish(given.checkpoint, given.repository, given.public))


def deploy(given: Namespace) -> None:
    from training import space

    if given.dry_run:
        space.write_space(given.dry_run, given.space, given.model, given.hardware)
        print(f"Wrote {given.dry_run}; nothing was uploaded.")
    else:
        print(space.deploy(given.space, given.model, given.hardware, given.public))


def _load(given: Namespace) -> "Segmenter":
    from pixelwise import Segmenter

    options = {name: getattr(given, name) for name in ("precision", "device", "fast", "size", "tiles")}
    return Segmenter.load(given.model, **options)


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks the run to stop after its step. The second is not held back."""
    stop = threading.Event()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def ask_to_stop(_number: int, _frame: object) -> None:
        stop.set()
        restore()

    before = {number: signal.signal(number, ask_to_stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        restore()
