"""Which known model wrote a text, or a batch of them."""
