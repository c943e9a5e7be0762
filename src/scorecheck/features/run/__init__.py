"""Models in, a store out; and whether a store holds what was planned.

``planning`` says what is to be run, ``grid`` and ``prompts`` turn that into requests, ``grading``
and ``judging`` mark the replies, and ``runner`` keeps it all.
"""
