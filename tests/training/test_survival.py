"""Training survives SIGKILL and a full disk."""

import errno
import pickle
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import torch

from icl_support import models, training
from icl_support.models import storage
from icl_support.training import loop

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

RECIPE = training.Recipe(
    models.Architecture(dim=4, points=9, layers=2, width=8, heads=2, mlp_width=8),
    steps=40,
    curriculum_steps=20,
    decay_steps=10,
    warmup_steps=2,
    first_dim=2,
    readout_prompts=32,
)
KILLS = 10

# Imports torch once, then forks a run and kills it, again and again. Every step saves, so a kill
# lands in the forward pass, the optimiser or the write. The last one always lands in the write.
KILLER = """
import os, pickle, random, signal, sys, time
import torch._dynamo
from icl_support.training import loop

recipe, out, kills = pickle.load(sys.stdin.buffer)
loop._SAVE_SECONDS, real_step, rng = 0.0, loop._step, random.Random(0)

def step(model, optimisers, recipe, number):
    if number == recipe.steps - 2 and not last:  # however late the kill comes, work is left
        os.close(write)
        signal.pause()
    os.write(write, b".")
    return real_step(model, optimisers, recipe, number)

for last in [False] * (kills - 1) + [True]:
    read, write = os.pipe()
    if (child := os.fork()) == 0:
        loop._step = step
        if last:
            os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        loop.train(recipe, out=out, threads=1, progress=False)
        os._exit(0)
    os.close(write)
    if not last:
        for _ in range(rng.randint(2, 3)):
            os.read(read, 1)
        time.sleep(rng.uniform(0, 0.01))
        os.kill(child, signal.SIGKILL)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture(scope="module")
def unbroken():
    return training.train(RECIPE, threads=1, progress=False)


def assert_resumes(out, unbroken):
    training.train(RECIPE, out=out, threads=1, progress=False)
    torch.testing.assert_close(models.load(out).state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    assert models.load(out).losses.tolist() == unbroken.losses.tolist()
    assert list(out.parent.iterdir()) == [out]


def saved_step(out):
    return storage.read(out.with_suffix(".resume"), "icl-training-state")[1]["step"]


@contextmanager
def disk_with_room_for(size):
    """The kernel takes `size` bytes of a file, and fails the rest of the write."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.slow
def test_a_run_killed_at_random_moments_ends_at_the_same_weights_and_losses(tmp_path, unbroken):
    out = tmp_path / "model"
    statuses = subprocess.check_output(
        [sys.executable, "-c", KILLER], input=pickle.dumps((RECIPE, out, KILLS)), timeout=600
    )
    assert list(map(int, statuses.split())) == [-signal.SIGKILL] * KILLS
    assert KILLS - 1 <= saved_step(out) < RECIPE.steps
    assert len(list(tmp_path.glob(".*.tmp"))) == 1
    assert_resumes(out, unbroken)


def test_a_full_disk_leaves_the_last_state_whole(tmp_path, monkeypatch, unbroken):
    out, real = tmp_path / "model", loop._step

    def step(model, optimisers, recipe, number):
        if number == 30:
            raise KeyboardInterrupt
        return real(model, optimisers, recipe, number)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_step", step)
        patch.setattr(loop, "_SAVE_SECONDS", 0.0)
        with pytest.raises(KeyboardInterrupt):
            training.train(RECIPE, out=out, threads=1, progress=False)
    good = out.with_suffix(".resume").read_bytes()
    for room in (0, 7, len(good) // 2, len(good) - 1):
        with pytest.raises(OSError, match=r"model\.resume") as caught, disk_with_room_for(room):
            training.train(RECIPE, out=out, threads=1, progress=False)
        assert caught.value.errno == errno.EFBIG
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [good]
    assert_resumes(out, unbroken)


def test_a_disk_that_fills_at_the_final_save_loses_no_step(tmp_path, monkeypatch, unbroken):
    out, real = tmp_path / "model", models.save

    def save(model, path):
        with disk_with_room_for(1000):
            real(model, path)

    with monkeypatch.context() as patch:
        patch.setattr(models, "save", save)
        with pytest.raises(OSError, match="too large"):
            training.train(RECIPE, out=out, threads=1, progress=False)
    assert not out.exists()
    assert saved_step(out) == RECIPE.steps
    assert_resumes(out, unbroken)


def test_a_full_disk_leaves_an_old_checkpoint_whole(tmp_path, unbroken):
    out = tmp_path / "model"
    models.save(unbroken, out)
    good = out.read_bytes()
    with pytest.raises(OSError, match="too large"), disk_with_room_for(1000):
        models.save(models.build(RECIPE.architecture), out)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [good]
