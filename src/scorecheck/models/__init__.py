"""The kinds of model that can be run, and sending requests to them."""
