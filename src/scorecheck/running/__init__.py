"""Models in, a store out.

``planning`` says what is to be run, ``grid`` and ``prompts`` turn that into requests, ``models``
answer them, ``scorers`` judge the replies, and ``runner`` keeps it all.
"""
