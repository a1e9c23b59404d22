import numpy as np
import torch
from PIL import Image

from pixelwise.labelling.edits import Click
from pixelwise.labelling.sam import SIDE, Sam
from samples import needing_downloads, shape_pair


def test_an_outline_is_what_the_plain_network_gives():
    with needing_downloads():
        sam = Sam(torch.device("cpu"))
    sam._dtype = torch.float32
    embedding = sam.prepare(Image.fromarray(np.asarray(shape_pair(0, (96, 64))[0])))
    clicks = [Click(x=0.3, y=0.5), Click(x=0.9, y=0.1, inside=False)]
    first = sam.outline(embedding, clicks[:1])
    second = sam.outline(embedding, clicks, last=first)

    del sam.network.get_image_wide_positional_embeddings
    plain = sam.network(
        image_embeddings=[layer.contiguous() for layer in embedding],
        input_points=torch.tensor([[[(click.x, click.y) for click in clicks]]]) * SIDE - 0.5,
        input_labels=torch.tensor([[[1, 0]]]),
        input_masks=torch.from_numpy(first.logits)[None, None],
        multimask_output=False,
    )
    np.testing.assert_allclose(second.logits, plain.pred_masks[0, 0, 0], atol=0.01)
