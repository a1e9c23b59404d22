"""The predictor behind the page, the command line, the library and every score."""

import itertools
import os
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from pixelwise.arrays import Pixels
from pixelwise.checkpoints.checkpoint import ModelSource, open_checkpoint
from pixelwise.config import Config, Scaling
from pixelwise.errors import PixelwiseError
from pixelwise.inference.blending import Blend
from pixelwise.inference.frames import FrameResult, segment_frames
from pixelwise.inference.framing import Box, input_size, tile_boxes
from pixelwise.inference.logits import LogitMap
from pixelwise.inference.original import Original
from pixelwise.inference.prediction import Prediction
from pixelwise.inference.result import Result
from pixelwise.inference.selection import ClassNames, Selection
from pixelwise.media.photos import Photo, PhotoSource, load_photo
from pixelwise.media.video import Clip, open_clip
from pixelwise.models import SPECS
from pixelwise.runtimes.choice import Precision, choose_runtime
from pixelwise.runtimes.runtime import Runtime
from pixelwise.shipped import DEFAULT

_TILE_OVERLAP = 0.25
_LEAST_DETAIL = 1000  # Enough for a preview too, so that a photo is decoded once.


@dataclass(frozen=True)
class _View:
    pixels: Pixels
    box: Box
    mirrored: bool


class Segmenter:
    """Labels every pixel of a photo. It holds nothing about the last photo and is safe to share between threads.

    Make one with ``Segmenter.load``.

    Attributes:
        config: The checkpoint's config, with ``classes``, ``colours`` and ``preprocessing``.
        runtime: Runs the network. Its ``name`` says how.
    """

    def __init__(self, config: Config, runtime: Runtime) -> None:
        self.config = config
        self.runtime = runtime

    @classmethod
    def load(
        cls,
        model: ModelSource = DEFAULT,
        *,
        revision: str | None = None,
        precision: Precision = "auto",
        device: str | None = None,
        fast: bool = False,
        size: int | None = None,
        tiles: bool | None = None,
        wait: bool = True,
    ) -> "Segmenter":
        """Load a shipped name, a checkpoint folder, a ``.pth`` file, or ``user/repo`` from the Hub.

        Args:
            revision: A branch, tag or commit of a Hub repository.
            precision: ``"auto"`` is the fastest path here that keeps the score; ``"float32"`` is plain PyTorch.
            device: ``"cpu"``, ``"cuda"`` or ``"mps"``; by default the best one present.
            fast: For the two PSPNets, much less work, with coarser edges.
            size: The side that photos are scaled to, or of a tile; by default the checkpoint's.
            tiles: Predict at the photo's own scale in overlapping tiles; by default, if it was trained that way.
            wait: If off, a network that is new to this CPU is compiled in the background. Until then PyTorch
                answers, more slowly and with slightly different edges.
        """
        checkpoint = open_checkpoint(model, revision)
        config = checkpoint.config.replace(preprocessing=checkpoint.config.preprocessing.adjusted(size, tiles))
        return cls(config, choose_runtime(checkpoint, precision, device, fast, wait))

    def with_bands(self, bands: Sequence[int]) -> "Segmenter":
        """The same model, reading these three bands of a photo, counted from 1, as red, green and blue."""
        settings = self.config.preprocessing
        scaling = (settings.scaling or Scaling()).replace(bands=bands)
        return Segmenter(self.config.replace(preprocessing=settings.replace(scaling=scaling)), self.runtime)

    @property
    def classes(self) -> list[str]:
        """The class names, by index."""
        return list(self.config.classes)

    def __call__(self, photo: PhotoSource | Photo, *, mirror: bool = False, scales: Sequence[float] = (1,)) -> Result:
        """Segment one photo. The result's arrays are height x width of the photo, once it is turned upright.

        Args:
            photo: A path, a PIL image, or an HxWx3 uint8 RGB array.
            mirror: Average the logits with those of the mirrored photo, at twice the cost.
            scales: Average over these multiples of the usual input size, each from 0.1 to 4.

        Raises:
            PixelwiseError: The photo cannot be read. The message says why.
        """
        original = self._original(photo, scales)
        return Result(*self.predictions(original.photo, mirror, scales), original=original)

    def predictions(
        self, photo: PhotoSource | Photo, mirror: bool = False, scales: Sequence[float] = (1,)
    ) -> list[Prediction]:
        """One prediction for each output of the runtime."""
        return self._segment([self.read(photo, scales)], mirror, scales)[0]

    def map(
        self, photos: Iterable[PhotoSource], *, mirror: bool = False, scales: Sequence[float] = (1,)
    ) -> Iterator[tuple[Photo, Result] | PixelwiseError]:
        """Segment many photos in order, reading ahead and batching on a GPU.

        Yields each photo as it was read with its result, or the error for a bad file.
        """

        def read(source: PhotoSource) -> Original | PixelwiseError:
            try:
                return self._original(source, scales)
            except PixelwiseError as error:
                return error
            except OSError as error:
                return PixelwiseError(f"{source} cannot be read: {error.strerror or error}.")

        sources = iter(photos)
        with ThreadPoolExecutor(min(self.runtime.batch_size, 8)) as pool:
            waiting: deque[Future[Original | PixelwiseError]] = deque()
            while True:
                wanted = 2 * self.runtime.batch_size - len(waiting)
                waiting.extend(pool.submit(read, source) for source in itertools.islice(sources, wanted))
                if not waiting:
                    return
                batch = [waiting.popleft().result() for _ in range(min(self.runtime.batch_size, len(waiting)))]
                good = [item.photo for item in batch if isinstance(item, Original)]
                heads = iter(self._segment(good, mirror, scales))
                for item in batch:
                    yield (item.photo, Result(*next(heads), original=item)) if isinstance(item, Original) else item

    def frames(
        self,
        clip: str | os.PathLike[str] | Clip,
        *,
        smooth: bool = True,
        classes: ClassNames | None = None,
        threshold: Mapping[str, float] | None = None,
        mirror: bool = False,
        scales: Sequence[float] = (1,),
        detail: float = float("inf"),
        progress: Callable[[int], object] | None = None,
    ) -> Generator[FrameResult, None, None]:
        """Segment a video file, and yield each frame's ``time`` and ``result`` in order. Only a few are ever held.

        Args:
            smooth: Average each frame's probabilities with its neighbours', along the motion and never across a
                cut. A class that is nowhere near winning, and has no ``threshold``, then has a probability of 0.
            classes: The only classes to keep, as for ``Result.select``.
            threshold: By class name, the probability that a pixel needs to get it, as for ``Result.select``.
            mirror: As for a photo.
            scales: As for a photo.
            detail: The long side at which pictures are kept for overlays and cut-outs; by default their own.
            progress: Is called, in another thread, with each further count of frames that the network has done.
        """
        check_scales(scales)
        selection = Selection.of(self.config.classes, classes, threshold)
        opened = clip if isinstance(clip, Clip) else open_clip(clip)
        tiled = self.config.preprocessing.mode == "tiles"
        size = opened.size if tiled else input_size(self.config, opened.size, max(scales), self.runtime.fast)
        decoded = opened.frames(max(detail, *size))
        seen = ((frame, replace(self.read(frame.image(size)), size=opened.size)) for frame in decoded)

        def infer(photos: list[Photo]) -> list[LogitMap]:
            logits = [heads[0].logits for heads in self._segment(photos, mirror, scales)]
            if progress:
                progress(len(photos))
            return logits

        return segment_frames(seen, infer, self.runtime.batch_size, self.config, selection, smooth)

    def read(self, photo: PhotoSource | Photo, scales: Sequence[float] = (1,)) -> Photo:
        """Load a photo at no more than the detail that this model uses."""
        if isinstance(photo, Photo):
            return photo
        settings = self.config.preprocessing
        detail = max(_LEAST_DETAIL, round(1.5 * settings.size * max(scales, default=1)))
        return load_photo(photo, None if settings.mode == "tiles" else detail, settings.scaling)

    def _original(self, source: PhotoSource | Photo, scales: Sequence[float]) -> Original:
        return Original.of(source, self.read(source, scales), self.config.preprocessing.scaling)

    def _segment(self, photos: list[Photo], mirror: bool, scales: Sequence[float]) -> list[list[Prediction]]:
        check_scales(scales)
        boxes = [self._boxes(photo) for photo in photos]
        outputs = self._run(
            view for photo, own in zip(photos, boxes, strict=True) for view in self._views(photo, own, mirror, scales)
        )
        results = []
        for photo, own in zip(photos, boxes, strict=True):
            box, heads = next(outputs)
            if more := len(own) * len(scales) * (1 + mirror) - 1:
                blends = [Blend(photo.size, head, box) for head in heads]
                for where, views in itertools.chain([(box, heads)], itertools.islice(outputs, more)):
                    for blend, head in zip(blends, views, strict=True):
                        blend.add(head, where)
                heads = [blend.finish() for blend in blends]
            results.append([Prediction(head, photo.size, self.config) for head in heads])
        return results

    def _boxes(self, photo: Photo) -> list[Box]:
        settings = self.config.preprocessing
        return (
            tile_boxes(photo.size, settings.size, _TILE_OVERLAP) if settings.mode == "tiles" else [(0, 0, *photo.size)]
        )

    def _views(self, photo: Photo, boxes: list[Box], mirror: bool, scales: Sequence[float]) -> Iterator[_View]:
        for box, scale in itertools.product(boxes, scales):
            image = photo.image.crop(box) if len(boxes) > 1 else photo.image
            size = input_size(self.config, (box[2] - box[0], box[3] - box[1]), scale, self.runtime.fast)
            pixels = np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
            yield _View(pixels, box, mirrored=False)
            if mirror:
                yield _View(pixels[:, ::-1], box, mirrored=True)

    def _run(self, views: Iterator[_View]) -> Iterator[tuple[Box, list[LogitMap]]]:
        """Each view's logits, in order. Views of one shape go through the network together."""
        align_corners = SPECS[self.config.architecture].align_corners
        while chunk := list(itertools.islice(views, self.runtime.batch_size)):
            places_by_shape = defaultdict(list)
            for place, view in enumerate(chunk):
                places_by_shape[view.pixels.shape].append(place)
            logits = {}
            for places in places_by_shape.values():
                heads = self.runtime.engine(np.stack([chunk[place].pixels for place in places]))
                for row, place in enumerate(places):
                    logits[place] = [LogitMap(head[row], align_corners) for head in heads]
            for place, view in enumerate(chunk):
                yield view.box, [head.mirrored() if view.mirrored else head for head in logits[place]]


def check_scales(scales: Sequence[float]) -> None:
    if not scales or not all(0.1 <= scale <= 4 for scale in scales):
        raise PixelwiseError(f"Scales must be between 0.1 and 4, not {list(scales)}.")
