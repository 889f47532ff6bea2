"""The tree of classes, and what is known about how well records are routed through it."""
