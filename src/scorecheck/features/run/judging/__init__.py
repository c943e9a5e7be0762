"""Models as judges: ``cases`` says what is judged, ``briefs`` how, and ``verdicts`` keeps it."""
