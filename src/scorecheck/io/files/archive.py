"""Zip archives, with Zstandard members and with a missing directory."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from scorecheck.core.errors import InputError
from scorecheck.io import progress
from scorecheck.io.files import limits
from scorecheck.io.files.source import Source, is_damage, open_zstd

_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_ZSTANDARD = 93


class Archive:
    """The members of a zip file. Of several with one name, the last counts."""

    def __init__(self, source: Source, file: IO[bytes]) -> None:
        self.source, self._file = source, file
        self._size = file.seek(0, io.SEEK_END)
        self.cut = False  # the directory at the end was never written
        try:
            members = zipfile.ZipFile(file).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
            self.cut, members = True, list(self._scan())
        limits.check_unpacked(sum(member.file_size for member in members), self._size, source)
        self.members = {member.filename: member for member in members}

    def read(self, name: str) -> bytes:
        """Unpack a member. The standard library cannot do Zstandard, so all are read raw."""
        member, where = self.members[name], f"{self.source}, member {name}"
        if max(member.file_size, member.compress_size) > limits.RECORD_BYTES:
            raise limits.too_long(where)
        content = None
        try:
            self._file.seek(member.header_offset)
            *_, name_size, extra_size = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
            self._file.seek(name_size + extra_size, io.SEEK_CUR)
            packed = self._file.read(member.compress_size)
            if member.compress_type == zipfile.ZIP_STORED:
                content = packed
            elif member.compress_type == zipfile.ZIP_DEFLATED:
                content = zlib.decompressobj(-15).decompress(packed, member.file_size + 1)
            elif member.compress_type == _ZSTANDARD:
                content = open_zstd(io.BytesIO(packed)).read(member.file_size + 1)
        except Exception as error:
            if not (is_damage(error) or isinstance(error, struct.error | EOFError | ValueError)):
                raise
        if content is None or len(content) != member.file_size or zlib.crc32(content) != member.CRC:
            raise InputError(
                "This member of the archive is damaged, or packed in an unknown way.",
                "Fetch the file again.",
                where,
            )
        progress.advance(member.compress_size)
        return content

    def _scan(self) -> Iterator[zipfile.ZipInfo]:
        """Find the complete members by walking their own headers from the start."""
        offset = 0
        while offset + _LOCAL_HEADER.size <= self._size:
            self._file.seek(offset)
            magic, flags, method, crc, packed, size, name_size, extra_size = _LOCAL_HEADER.unpack(
                self._file.read(_LOCAL_HEADER.size)
            )
            member = zipfile.ZipInfo(self._file.read(name_size).decode(errors="replace"))
            extra = self._file.read(extra_size)
            if packed == 0xFFFFFFFF and extra[:2] == b"\x01\x00" and len(extra) >= 20:  # Zip64
                size, packed = struct.unpack_from("<QQ", extra, 4)
            member.header_offset, member.compress_type = offset, method
            member.CRC, member.compress_size, member.file_size = crc, packed, size
            offset += _LOCAL_HEADER.size + name_size + extra_size + packed
            if magic != b"PK\x03\x04" or flags & 0x08 or offset > self._size:
                return
            if packed:
                yield member
