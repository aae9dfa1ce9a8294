"""One file or folder: its kind, owner, mode, age and contents."""

from __future__ import annotations

import os
import stat
import time

from .. import values
from .kind import Failed, expect, expect_between, kind
from .lines import LineSearch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..host import Host
    from .lines import Regexes

_KINDS = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "link",
    stat.S_IFCHR: "character",
    stat.S_IFBLK: "block",
    stat.S_IFSOCK: "socket",
    stat.S_IFIFO: "pipe",
}
_ACCESS = {"read": os.R_OK, "write": os.W_OK, "execute": os.X_OK}


@kind(
    required=("path",),
    path=values.path,
    state=values.choice("present", "absent", *_KINDS.values()),
    access=values.each(values.choice(*_ACCESS), commas=True),
    mode=values.mode,
    mode_includes=values.mode,
    owner=values.word,
    group=values.word,
    major=values.whole(),
    minor=values.whole(),
    empty=values.boolean,
    min_age=values.duration,
    max_age=values.duration,
    match=values.each(values.regex),
    reject=values.each(values.regex),
)
def file(
    host: Host,
    path: str,
    state: str = "present",
    access: Sequence[str] = (),
    match: Regexes = (),
    reject: Regexes = (),
    **attributes: Any,
) -> str:
    try:
        found = os.stat(path, follow_symlinks=state not in ("link", "absent"))
    except (FileNotFoundError, NotADirectoryError):
        expect(state == "absent", "missing")
        return "absent"
    seen = _KINDS[stat.S_IFMT(found.st_mode)]
    expect(state in ("present", seen), f"found a {seen}, expected {state}")
    for right in access:
        expect(os.access(path, _ACCESS[right]), f"no {right} access")
    _expect_attributes(found, **attributes)
    if match or reject:
        expect(seen == "file", f"found a {seen}, which has no lines to search")
        search = LineSearch(match, reject)
        with open(path, "rb", buffering=0) as stream:
            while not search.settled and (chunk := stream.read(65536)):
                search.feed(chunk)
        search.conclude("the file")
    return f"{seen}, mode {stat.S_IMODE(found.st_mode):04o}"


def _expect_attributes(
    found: os.stat_result,
    mode: int | None = None,
    mode_includes: int = 0,
    owner: str | None = None,
    group: str | None = None,
    major: int | None = None,
    minor: int | None = None,
    empty: bool | None = None,
    min_age: float | None = None,
    max_age: float | None = None,
) -> None:
    bits = stat.S_IMODE(found.st_mode)
    expect(mode in (None, bits), f"mode is {bits:04o}, not {mode or 0:04o}")
    expect(bits & mode_includes == mode_includes, f"mode {bits:04o} does not include {mode_includes:04o}")
    expect(owner is None or user_id(owner) == found.st_uid, f"owner is {found.st_uid}, not {owner}")
    expect(group is None or _group_id(group) == found.st_gid, f"group is {found.st_gid}, not {group}")
    expect(major in (None, os.major(found.st_rdev)), f"major number is {os.major(found.st_rdev)}, not {major}")
    expect(minor in (None, os.minor(found.st_rdev)), f"minor number is {os.minor(found.st_rdev)}, not {minor}")
    expect(empty in (None, found.st_size == 0), "not empty" if empty else "empty")
    expect_between(time.time() - found.st_mtime, min_age, max_age, "its age", "{:.0f} s".format)


def user_id(user: str) -> int:
    import pwd

    try:
        return int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid
    except KeyError:
        raise Failed(f"there is no user {user}") from None


def _group_id(group: str) -> int:
    import grp

    try:
        return int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except KeyError:
        raise Failed(f"there is no group {group}") from None
