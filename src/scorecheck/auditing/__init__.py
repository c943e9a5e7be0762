"""Every analysis that the input supports, weighed into one verdict."""
