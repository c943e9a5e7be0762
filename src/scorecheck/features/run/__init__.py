"""Models in, a store out.

``planning`` says what is to be run, ``grid`` and ``prompts`` turn that into requests, ``models``
answer them, ``scorers`` and the models in ``judging`` grade the replies, and ``runner`` keeps it
all.
"""
