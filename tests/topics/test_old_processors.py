"""The same build must work without AVX. QEMU plays such a processor, and stops at any AVX."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from streamer.estimators.matrices import bags_of
from tests import needs
from tests.support.daemon import ROOT
from tests.topics.samples import block_topics, draw

PROGRAM = """
import sys
import numpy as np
from streamer.kernels.topics import KINDS, Result
from streamer.topics.model import TopicModel
from streamer.topics.table import Bags, Effort

bags, results = Bags(*np.load(sys.argv[1]).values(), 120), {}
for name in KINDS:
    for n_topics in (10, 64, 80):
        model = TopicModel(name, n_topics, seed=0, effort=Effort(3, tolerance=-1))
        counts = model.learn(bags, result=Result.TOPIC_COUNTS)
        model.priors.learn(counts, np.zeros(len(counts), np.int32))
        results |= {
            f"{name} {n_topics} topics": model.table.probabilities(slice(120)),
            f"{name} {n_topics} prior": model.priors.parameters,
            f"{name} {n_topics} proportions": model.infer(bags),
            f"{name} {n_topics} bounds": model.infer(bags, result=Result.BOUND),
        }
np.savez(sys.argv[2], **results)
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has a choice of instructions")
@pytest.mark.skipif("libasan" in os.environ.get("LD_PRELOAD", ""), reason="QEMU cannot run ASan")
def test_a_processor_without_avx_learns_the_same(tmp_path):
    emulator = [needs.program("qemu-x86_64"), "-cpu", "Nehalem"]
    np.savez(tmp_path / "bags.npz", *bags_of(draw(block_topics(), 200))[:3])

    def results(name, *prefix):
        files = tmp_path / "bags.npz", tmp_path / f"{name}.npz"
        subprocess.run([*prefix, sys.executable, "-c", PROGRAM, *files], check=True, cwd=ROOT)
        with np.load(files[1]) as arrays:
            return dict(arrays)

    native, old = results("native"), results("old", *emulator)
    assert len(native) == 36
    for key, expected in native.items():
        np.testing.assert_allclose(old[key], expected, rtol=1e-3, atol=1e-6, err_msg=key)
