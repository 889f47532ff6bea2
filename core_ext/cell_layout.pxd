cdef enum:  # the columns of a word's span
    START = 0
    SIZE = 1
    ROOM = 2
