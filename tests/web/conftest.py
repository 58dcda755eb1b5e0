"""A model with tiny real backbones, a real server and a real browser."""

import shutil
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import httpx2
import numpy as np
import pytest
import torch
import transformers as tf
from playwright.sync_api import sync_playwright

import vidtell
from vidtell.architecture import Architecture, Search
from vidtell.backbones.choice import FeatureChoice
from vidtell.model.folder import save_model
from vidtell.model.model import Model
from vidtell.server.app import create_app
from vidtell.server.batcher import Batcher
from vidtell.server.running import address_of, listen, make_server
from vidtell.server.uploads import Limits
from vidtell.text.vocabulary import Vocabulary

# Every word is markup of some kind, so every test shows that a caption stays text.
WORDS = ["<img/src=x>", "<b>bold", "</div>", "&amp;", '"quoted"', "$\\x$", "{{7*7}}", "<i>"]


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Write an untrained model with this fusion, and return its folder and its environment."""
    home = tmp_path_factory.mktemp("tiny")
    environment = {"VIDTELL_WEIGHTS": str(home / "kept")}
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "image_size": 32}
    config = tf.ViTConfig(**sizes, num_hidden_layers=1, initializer_range=1.0)
    tf.ViTModel(config).save_pretrained(home / "vit")
    tf.ViTImageProcessor(size=32).save_pretrained(home / "vit")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(*next(iter(environment.items())))
        vit = FeatureChoice(appearance=str(home / "vit"), motion="none").resolve()["appearance"]
    features = {
        "appearance": vit.model_copy(update={"frames": 4, "phase": 0.25}),
        "motion": vit.model_copy(update={"frames": 8, "phase": 0.5}),
    }

    def make(fusion="tddf"):
        shape = Architecture(fusion=fusion, hidden=16, pathway=16, attention=8, embedding=16)
        search = Search(max_words=5, length_penalty=2)
        model = Model(shape, search, features, Vocabulary(WORDS))
        torch.manual_seed(0)
        with torch.no_grad():
            for weight in model.decoder.parameters():  # large enough to tell videos apart
                weight.normal_(std=1.0)
        (home / fusion).mkdir(exist_ok=True)
        save_model(model, home / fusion)
        return home / fusion

    return SimpleNamespace(make=make, environment=environment)


@pytest.fixture
def tiny(tiny_model, monkeypatch):
    """Makes a model's folder, for a test that loads it."""
    for name, value in tiny_model.environment.items():
        monkeypatch.setenv(name, value)
    return tiny_model.make


@pytest.fixture(scope="module")
def captioner(tiny_model):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in tiny_model.environment.items():
            patch.setenv(name, value)
        loaded = vidtell.load(tiny_model.make(), device="cpu", precision="float32")
        loaded.warm_up()
    with loaded:
        yield loaded


@pytest.fixture(scope="session")
def videos(tmp_path_factory, write_video):
    """Short `clips`, a `long` video of many shots, and one that `browsers_cannot_play`."""
    folder, random = tmp_path_factory.mktemp("videos"), np.random.default_rng(0)

    def shot(frames):
        blocks = random.integers(0, 128, (6, 8, 3)) + random.integers(0, 128, 3)
        picture = blocks.astype(np.uint8).repeat(8, 0).repeat(8, 1)
        return [np.roll(picture, frame // 2, 1) for frame in range(frames)]

    shots = [frame for _ in range(9) for frame in shot(28)]
    return SimpleNamespace(
        clips=[write_video(folder / f"clip{n}.mp4", shot(16)) for n in range(4)],
        long=write_video(folder / "long.mp4", shots, rate=2),
        browsers_cannot_play=write_video(folder / "old.avi", shot(16), codec="mpeg4"),
    )


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    return wait


@pytest.fixture
def serve(captioner, tmp_path, monkeypatch, until):
    """Start a server on a free port, and return a client. It must leave no file behind."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))

    def start(captioner=captioner, names=(), upload=10**7, queue=8, **limits):
        batcher = stack.enter_context(closing(Batcher(captioner)))
        server = make_server(create_app(batcher, Limits(upload, queue, **limits), names))
        listener = stack.enter_context(listen("127.0.0.1", 0))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        client = httpx2.Client(base_url=address_of(listener), timeout=120, trust_env=False)
        stack.enter_context(client)
        stack.callback(until, lambda: not client.get("/health").json()["requests"])
        return client

    with ExitStack() as stack:
        yield start
    assert not list((tmp_path / "temporary").glob("vidtell-*"))


@pytest.fixture
def held(captioner):
    """The captioner behind a gate: it records each batch, and stops at those that `holds` picks."""

    class Held:
        def __init__(self):
            self.batches, self.gate, self.holds = [], threading.Event(), lambda paths: True

        def describe_many(self, paths, **options):
            self.batches.append([Path(path).read_bytes() for path in paths])
            self.options = options
            if self.holds(paths):
                assert self.gate.wait(120)
            return captioner.describe_many(paths, **options)

    return Held()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    """A tab that must meet no script error or policy violation, and ask for nothing outside."""
    faults = []
    with browser.new_context(viewport={"width": 1100, "height": 900}) as context:
        context.set_default_timeout(120_000)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        ours = ("http://127.0.0.1:", "blob:", "data:", "file:")
        tab.on("request", lambda asked: asked.url.startswith(ours) or faults.append(asked.url))
        yield tab
    assert not faults
