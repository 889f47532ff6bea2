"""The whole model: it predicts, learns and reports, and does no I/O."""
