"""Records on their way in and out: decoding, the vocabulary, and encoding."""
