"""How much one record may hold. Importing this loads no NumPy."""

from streamer.errors import StreamerError

# Past these, a record is rejected.
MAX_RECORD_BYTES = 4 * 2**20
MAX_DISTINCT_WORDS = 50_000
MAX_COUNT = 1e12
MAX_ID_CHARACTERS = 1024
MAX_LABEL_CHARACTERS = 512
MAX_LABEL_DEPTH = 16

# Past these, it is cut down.
MAX_TOTAL_COUNT = 10_000  # so that no record outweighs the stream
MAX_SPELLING_BYTES = 64
MAX_EXCERPT_CHARACTERS = 240


class RecordError(StreamerError, ValueError):
    """Why a record cannot be used. It never quotes the record, whose text may be private."""
