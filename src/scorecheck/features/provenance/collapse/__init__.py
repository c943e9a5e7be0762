"""Model collapse: ``corpus`` measures it in texts, and ``simulation`` shows how it comes."""
