import re

import httpx2
import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
from gradio_client import Client, handle_file
from huggingface_hub import ModelCard, SpaceCard, constants

import pixelwise
from pixelwise import PixelwiseError, Segmenter
from pixelwise.checkpoints.checkpoint import open_checkpoint
from pixelwise.hub.card import write_card
from pixelwise.hub.publish import publish
from pixelwise.hub.space import deploy
from pixelwise.inference.pool import default_model
from pixelwise_app.cli import main
from samples import EXAMPLES, ODD_NAMES, python, renamed_copy
from serving import serving
from stand_in import READER, WRITER, Hub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Points the client at a stand-in, with an empty cache. It may talk to nothing else."""
    server = Hub()
    send = httpx2.HTTPTransport.handle_request

    def only_the_stand_in(transport, request):
        assert str(request.url).startswith(server.url), request.url
        return send(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", only_the_stand_in)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda _seconds: None)  # The client's pauses between tries.
    monkeypatch.setenv("HF_TOKEN", WRITER)
    yield server
    go_offline(server)


def go_offline(server):
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["fcn", "pspnet"])
def test_one_private_commit_whose_card_runs(name, hub, shipped):
    assert main(["publish", name, "me/model"]) == 0
    repository = hub.repositories["me/model"]
    assert repository.settings["visibility"] == "private" and len(repository.commits) == 1
    assert set(repository.files) == {"README.md", "config.json", "model.safetensors"}
    tensors = safetensors.torch.load(repository.files["model.safetensors"])
    assert all(tensor.dtype == torch.float32 for tensor in tensors.values() if tensor.ndim)

    card = ModelCard(repository.files["README.md"].decode())
    config = shipped(name).config
    assert (card.data.pipeline_tag, card.data.base_model) == ("image-segmentation", config.origin.base_model)
    assert card.data.eval_results[0].metric_value == config.score.miou
    assert all(words in card.text for words in ("tvmonitor", "725 validation photos", "Flickr"))
    made = {}
    for snippet in re.findall(r"```python\n(.*?)```", card.text, re.DOTALL):
        exec(snippet, made)
    assert made["result"].mask.shape == (480, 640) and not made["network"].training
    photo = EXAMPLES / "cat.jpg"
    np.testing.assert_array_equal(Segmenter.load("me/model")(photo).mask, shipped(name)(photo).mask)


def test_an_edited_card_is_kept_and_names_stay_text(hub, small_fcn, tmp_path):
    publish(small_fcn, "me/model", public=True)
    repository = hub.repositories["me/model"]
    assert repository.settings["visibility"] == "public"
    publish(renamed_copy(small_fcn, tmp_path / "odd", [*ODD_NAMES[:2], "a|b [c](d)"]), "me/model")
    card = repository.files["README.md"]
    assert b"| &lt;b&gt;x&lt;/b&gt; |" in card and rb"| a\|b \[c\](d) |" in card
    edited = card.replace(b"## Use", b"My own words.\n\n## Use")
    repository.commit({"README.md": edited})
    assert publish(small_fcn, "me/model").kept_card
    assert repository.files["README.md"] == edited and b"ground" in repository.files["config.json"]


def test_revisions_one_commit_for_both_files_and_offline(hub, small_fcn):
    publish(small_fcn, "me/model")
    repository = hub.repositories["me/model"]
    [first], weights = repository.commits, repository.files["model.safetensors"]
    hub.after_download = lambda _name: repository.commit({"model.safetensors": b"pushed meanwhile"})
    assert open_checkpoint("me/model").weights.read_bytes() == weights
    with pytest.raises(PixelwiseError, match="no such revision"):
        Segmenter.load("me/model", revision="absent")
    go_offline(hub)
    for name, revision in (("me/model", None), ("me/model", first), (f"me/model@{first}", None)):
        assert open_checkpoint(name, revision).weights.read_bytes() == weights


def test_a_mirrors_endless_timeout_does_not_break_downloads(hub, small_fcn, tmp_path):
    publish(small_fcn, "me/model", public=True)
    script = "import pixelwise; print(pixelwise.Segmenter.load('me/model', precision='float32').config.architecture)"
    mirror = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "other"), "HF_HUB_ETAG_TIMEOUT": "1500000000"}
    assert python("-c", script, HF_HUB_DISABLE_XET="1", **mirror) == "fcn\n"


def test_download_failures_say_what_to_do(hub, small_fcn):
    with pytest.raises(PixelwiseError, match="check the name"):
        Segmenter.load("me/absent")
    publish(small_fcn, "me/model")
    hub.cut_downloads = True
    with pytest.raises(PixelwiseError, match="cut short; run the command again"):
        Segmenter.load("me/model")
    go_offline(hub)
    with pytest.raises(PixelwiseError, match="check the connection"):
        Segmenter.load("me/other")


def test_without_a_network_only_dinov2_is_missing(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Segmenter.load("fcn", precision="float32").classes and default_model() == "pspnet"
    with pytest.raises(PixelwiseError, match="Could not download facebook/dinov2-small"):
        Segmenter.load("pspnet-dinov2", precision="float32")


@pytest.mark.parametrize(
    ("token", "cause"), [("", "No Hugging Face token"), ("hf_old", "did not accept"), (READER, "no right to write")]
)
def test_the_token_is_checked_before_training(token, cause, hub, monkeypatch, shapes, small_fcn, tmp_path, capsys):
    monkeypatch.setenv("HF_TOKEN", token)
    run = tmp_path / "run"
    assert main(["train", str(shapes), "--model", str(small_fcn), "--out", str(run), "--push-to-hub", "me/model"]) == 1
    assert cause in capsys.readouterr().err and not run.exists()


def test_a_token_that_only_reads_is_refused_for_a_repository_that_exists(hub, monkeypatch, shapes, small_fcn, tmp_path):
    publish(small_fcn, "me/model")
    monkeypatch.setenv("HF_TOKEN", READER)
    with pytest.raises(PixelwiseError, match="no right to write"):
        pixelwise.train(shapes, tmp_path / "run", model=small_fcn, push_to_hub="me/model")
    assert not (tmp_path / "run").exists()


def test_a_failed_push_loses_nothing_and_a_run_leaks_nothing(hub, shapes, small_fcn, tmp_path, capsys):
    run = tmp_path / "run"
    command = [
        "train",
        str(shapes),
        "--model",
        str(small_fcn),
        "--out",
        str(run),
        "--epochs",
        "0.1",
        "--push-to-hub",
        "me/model",
    ]
    hub.cut_uploads = True
    assert main(command) == 1
    assert f"`pixelwise publish {run} me/model`" in capsys.readouterr().err
    assert not hub.repositories["me/model"].commits
    hub.cut_uploads = False
    assert main([*command, "--resume"]) == 0
    files = hub.repositories["me/model"].files
    assert len(files) == 3
    for secret in (str(tmp_path.parent), WRITER, "6.png"):
        assert not any(secret.encode() in content for content in files.values())


def test_deploy_uploads_what_a_space_needs(hub, small_fcn, tmp_path):
    publish(small_fcn, "me/model")
    deploy("me/page", [str(small_fcn), "me/model"])
    space = hub.repositories["spaces/me/page"]
    assert space.settings["visibility"] == "private" and "hardware" not in space.settings and len(space.commits) == 1
    top = {
        "README.md",
        "LICENSE",
        "app.py",
        "requirements.txt",
        "weights",
        "models",
        "pixelwise",
        "pixelwise_app",
        "pspnet",
        "fcn",
    }
    assert {path.split("/")[0] for path in space.files} == top
    card = SpaceCard(space.files["README.md"].decode()).data
    assert (card.sdk, card.python_version) == ("gradio", "3.12") and len(card["short_description"]) <= 60
    assert re.fullmatch(r"facebook/dinov2-small model.safetensors \w{40}", *card["preload_from_hub"])
    [commit] = hub.repositories["me/model"].commits
    assert f"['models/1/small', 'me/model@{commit}']" in space.files["app.py"].decode()
    requirements = space.files["requirements.txt"].decode()
    assert "torch>=2.8" in requirements and not re.search("gradio|accelerate|==", requirements)


def test_a_free_account_is_told_of_zerogpu(hub):
    hub.free_account = True
    with pytest.raises(PixelwiseError, match="--hardware zerogpu"):
        deploy("me/page")
    deploy("me/page", hardware="zerogpu")
    app = hub.repositories["spaces/me/page"].files["app.py"].decode()
    assert app.index("import spaces") < app.index("pixelwise_app") and "spaces.GPU" in app


def test_deploying_again_suits_the_spaces_hardware_and_removes_dropped_models(hub, small_fcn):
    deploy("me/page", [str(small_fcn)], hardware="zerogpu")
    space = hub.repositories["spaces/me/page"]
    space.commit({"notes.md": b"mine", "pixelwise/renamed.py": b""})
    assert "models/1/small/model.safetensors" in space.files
    assert "git history" in deploy("me/page")
    assert b"spaces.GPU" in space.files["app.py"] and space.files["notes.md"] == b"mine"
    assert not [path for path in space.files if path.startswith(("models/", "pixelwise/renamed"))]

    deploy("me/other")
    assert "stays on cpu-basic" in deploy("me/other", hardware="zerogpu")
    assert b"spaces" not in hub.repositories["spaces/me/other"].files["app.py"]


def test_the_card_names_the_model_labelled_photos_of_an_earlier_run():
    card = write_card(open_checkpoint("pspnet-dinov2").config, "me/m")
    assert card.count("An earlier run") == 1 and "2668 photos of voc2007, model-labelled by pspnet-dinov2" in card


def test_the_card_of_a_model_that_needs_its_backbone_builds_the_same_network(shipped, monkeypatch):
    config, download = shipped("pspnet-dinov2", precision="float32").config, huggingface_hub.hf_hub_download
    checkpoint = open_checkpoint("pspnet-dinov2")
    load = safetensors.torch.load_file
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda name, *a, **k: name if name == "me/m" else download(name, *a, **k)
    )
    monkeypatch.setattr(safetensors.torch, "load_file", lambda path: made["ours"] if path == "me/m" else load(path))
    made = {"ours": checkpoint.state_dict()}
    exec(re.findall(r"```python\n(.*?)```", write_card(config, "me/m"), re.DOTALL)[1], made)
    torch.testing.assert_close(made["network"].state_dict(), checkpoint.network().state_dict())


def test_a_dry_run_folder_serves_on_its_own(small_fcn, tmp_path):
    space = tmp_path / "space"
    assert main(["deploy", "me/page", "--model", str(small_fcn), "--dry-run", str(space)]) == 0
    assert main(["deploy", "me/page", "--dry-run", str(space)]) == 1
    with serving(space, app="app.py", PYTHONPATH="", SPACE_ID="me/page") as (url, _):
        legends, *_ = Client(url, verbose=False, download_files=False).predict(
            handle_file(EXAMPLES / "cat.jpg"), api_name="/segment"
        )
    assert legends["model"] == "small"
