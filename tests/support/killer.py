"""The real `streamer`, killed or paused at a chosen step on the disk. The product has no hook.

    python -m tests.support.killer SIGNAL MOMENT FUNCTION PATTERN NTH run ...

sends itself SIGNAL "before" or "after" the NTH call of os.FUNCTION on a file named like PATTERN.
"""

import fnmatch
import itertools
import os
import signal
import sys


def launcher(moment, function, pattern, nth=1, signal_name="SIGKILL"):
    step = [signal_name, moment, function, pattern, str(nth)]
    return [sys.executable, "-m", "tests.support.killer", *step]


def arm(signal_name, moment, function, pattern, nth):
    real, calls = getattr(os, function), itertools.count(1)

    def watched(target, *arguments, **keywords):
        path = os.readlink(f"/proc/self/fd/{target}") if isinstance(target, int) else target
        chosen = fnmatch.fnmatch(os.path.basename(path), pattern) and next(calls) == int(nth)
        if chosen and moment == "before":
            os.kill(os.getpid(), signal.Signals[signal_name])
        result = real(target, *arguments, **keywords)
        if chosen and moment == "after":
            os.kill(os.getpid(), signal.Signals[signal_name])
        return result

    setattr(os, function, watched)


if __name__ == "__main__":
    from streamer.cli import main

    arm(*sys.argv[1:6])
    main(sys.argv[6:])
