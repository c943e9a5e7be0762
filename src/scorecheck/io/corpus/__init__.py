"""Streaming a training corpus: list its files, cut them into pieces, and read each piece.

for file in files_of(paths):
    for piece in pieces_of(file):
        for documents in (stream := Stream(piece)):
            ...
        stream.faults  # what could not be read
"""

from scorecheck.io.corpus.files import File, Piece, files_of, pieces_of
from scorecheck.io.corpus.stream import Stream

__all__ = ["File", "Piece", "Stream", "files_of", "pieces_of"]
