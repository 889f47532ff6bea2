import os

from hypothesis import settings

# As the command does, so that a run in this process rounds like a real one.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins: list[str] = ["tests.support.kafka"]
