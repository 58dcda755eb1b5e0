"""`vidtell train` in two real processes."""

import csv
import os
import signal
import subprocess
import sys
import time

import psutil
import torch

from vidtell.model.folder import load_model

RECIPE = """[model]
hidden = 32
pathway = 32
attention = 8
embedding = 16
styles = true
[loss]
coverage = 0.1
[training]
epochs = 6
clips_per_batch = 9
word_sample = 2
validations = 12
patience = 12
[reward]
samples = 2
likelihood = 1
"""
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"]


def losses(folder):
    rows = csv.DictReader((folder / "log.csv").read_text().splitlines())
    return torch.tensor(
        [[float(row[k]) for k in ("likelihood", "balance", "reward")] for row in rows]
    )


def test_two_workers_follow_one_and_go_on_after_one_is_killed(run, toy_world, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    arguments = ["train", tmp_path / "recipe.toml", *toy_world(tmp_path), "--device", "cpu", "-o"]
    one, two = tmp_path / "one", tmp_path / "two"
    assert run(*arguments, one).code == 0

    command = [*TORCHRUN, "--local-addr=127.0.0.1", "-m", "vidtell", *map(str, arguments), two]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as launcher:
        while launcher.poll() is None and not (two / "checkpoint.safetensors").exists():
            time.sleep(0.005)
        os.kill(psutil.Process(launcher.pid).children()[-1].pid, signal.SIGKILL)
    assert launcher.returncode != 0
    again = subprocess.run(command, check=True, capture_output=True, text=True)
    assert again.stderr.count("Resuming from step") == 1

    torch.testing.assert_close(losses(two), losses(one), atol=2e-3, rtol=0)
    weights = [load_model(folder).state_dict() for folder in (two, one)]
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0)
