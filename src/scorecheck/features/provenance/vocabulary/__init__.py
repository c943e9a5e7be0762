"""Excess vocabulary: a floor under the share of a year's documents that a model helped to write.

``years`` says what is projected from what. ``documents`` and ``counts`` each measure sets of
words year by year, ``tracks`` turns those measures into bounds, and ``report`` and ``said``
lay them out and word them.
"""
