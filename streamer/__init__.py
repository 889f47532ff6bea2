"""Online topic models and a class tree that grows a branch when a new class appears."""
