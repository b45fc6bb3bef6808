"""One message for a full or read-only disk, whichever library reports it."""

import errno
import sqlite3

_FULL, _READ_ONLY = "The disk is full", "The disk is read-only"
_CAUSE_BY_ERRNO = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: "The disk quota is exceeded",
    errno.EFBIG: "The file size limit is exceeded",
    errno.EROFS: _READ_ONLY,
}
_CAUSE_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_READONLY: "The disk or the file is read-only",
    sqlite3.SQLITE_IOERR: "The disk is full or failing",
}


def describe_storage_error(error: BaseException | None) -> str | None:
    """Return the message if `error`, or an exception that it wraps, is a storage error."""
    while error is not None:
        cause, target = None, "the gradebook"
        if isinstance(error, OSError):
            cause = _CAUSE_BY_ERRNO.get(error.errno or 0)
            target = error.filename2 or error.filename or "a file"
        elif isinstance(error, sqlite3.OperationalError):
            # The low byte of an extended result code is the primary code.
            cause = _CAUSE_BY_SQLITE_CODE.get(error.sqlite_errorcode & 0xFF)
        if cause:
            return f"{cause}, so {target} was not written. Fix that, then run the command again."
        error = error.__cause__ or error.__context__
    return None
