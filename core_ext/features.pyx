"""A quick look at the dicts that callers in Python give as records."""


def are_plain(features, double largest):
    """Whether this is a dict of `str` keys whose values are `int` or `float`, from 0 to `largest`."""
    cdef double value
    if not isinstance(features, dict):
        return False
    for word, count in (<dict>features).items():
        if type(word) is not str or not (type(count) is int or type(count) is float):
            return False
        try:
            value = count
        except OverflowError:
            return False
        if not 0 <= value <= largest:
            return False
    return True
