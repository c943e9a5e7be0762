"""Converting files."""

from scorecheck.core.checks import Finding, Question, notice


@notice(Question.READING)
def shortened(texts: int) -> Finding:
    """`convert` cut texts to fit a workbook's cells.

    Example: an agent's transcript of 90,000 characters is written to results.xlsx.
    """
    message = f"{texts:,} texts were cut to the 32,767 characters that a cell holds."
    return Finding("warning", message, "Write Parquet to keep them whole.")
