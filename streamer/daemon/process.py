"""What a daemon needs of its whole process: signals, and quick turns between threads."""

import logging
import os
import signal
import sys
import threading
import time

log = logging.getLogger(__name__)

GRACE_SECONDS = 25  # under the 30 that Kubernetes allows
# The model asks for the GIL back after every kernel. At Python's default, 5 ms, it would spend
# most of its time waiting for the reader to hand it over.
SWITCH_SECONDS = 0.0002


def prepare() -> threading.Event:
    """Gives the event that SIGTERM and SIGINT set."""
    sys.setswitchinterval(SWITCH_SECONDS)
    stop = threading.Event()

    def stop_in_time() -> None:
        stop.set()
        time.sleep(GRACE_SECONDS)
        log.error("could not finish within %d s: the last checkpoint stands", GRACE_SECONDS)
        os._exit(1)

    def on_signal(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
        # On another thread, because the interrupted one may hold the event's lock.
        threading.Thread(target=stop_in_time, name="stop", daemon=True).start()

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, on_signal)
    return stop
