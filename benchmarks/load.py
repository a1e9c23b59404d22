"""16 clients send 500 requests, a tenth of them bad files, to a page on loopback. Linux only."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from benchmarks.memory import peak_mib
from pixelwise import Segmenter
from tests.serving import ROOT, serving

CLIENTS, REQUESTS = 16, 500
MODELS = ("fcn", "pspnet-fast")


def main() -> None:
    examples = [Image.open(path) for path in sorted((ROOT / "pixelwise_app/page/examples").glob("*.jpg"))]
    library = Segmenter.load("fcn"), Segmenter.load("pspnet", fast=True)  # The page then finds them compiled.
    with tempfile.TemporaryDirectory() as temporary, serving(Path(temporary), "--public") as (url, process):
        folder, memory = Path(temporary), []

        def photo_for(number: int) -> Path:
            """All have the same name, and each has its own size, so that a swapped answer shows."""
            path = folder / str(number) / "photo.jpg"
            path.parent.mkdir()
            examples[number % 3].resize((300 + number % 25, 260 + number // 25)).save(path)
            if number % 10 == 0:
                path.write_bytes(path.read_bytes()[:2000])
            return path

        def visit(first: int) -> list[tuple[int, str]]:
            client, answers = Client(url, verbose=False, analytics_enabled=False, download_files=folder / "got"), []
            for number in range(first, REQUESTS, CLIENTS):
                try:
                    answer = client.predict(handle_file(photos[number]), MODELS[number % 2], api_name="/segment")[1]
                except AppError as error:
                    answer = str(error)
                answers.append((number, answer))
                memory.append(peak_mib(process.pid, "VmRSS"))
            return answers

        photos = [photo_for(number) for number in range(REQUESTS)]
        began = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            answers = [answer for own in pool.map(visit, range(CLIENTS)) for answer in own]
        taken, alive = time.perf_counter() - began, process.poll() is None

        wrong = sum(
            not np.array_equal(Image.open(answer), library[number % 2](photos[number]).mask)
            if number % 10
            else answer != "photo.jpg is damaged or cut short."
            for number, answer in answers
        )
    fifths = ", ".join(f"{part.mean():.0f}" for part in np.array_split(np.array(memory), 5))
    print(f"{len(answers)} answers in {taken:.0f} s, {wrong} wrong; mean MiB in each fifth of the run: {fifths}")
    sys.exit(bool(wrong) or not alive)


if __name__ == "__main__":
    main()
