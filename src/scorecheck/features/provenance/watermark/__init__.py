"""Whether texts carry a green-list watermark."""
