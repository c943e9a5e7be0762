"""What every layer shares: the result, errors, options, checks, commands and wording."""
