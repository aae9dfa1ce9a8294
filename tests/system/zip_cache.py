"""For the test guest. Ansible ships each module as a zip of sources, and compiling them is slow when emulated."""

import marshal
import os
import zipimport
import zlib

FOLDER = f"/dev/shm/zip-cache-{os.getuid()}"
compile_source = zipimport._compile_source


def compile_once(path, source):
    cached = f"{FOLDER}/{os.path.basename(path)}-{len(source)}-{zlib.crc32(source)}"
    if not os.path.exists(cached):
        os.makedirs(FOLDER, exist_ok=True)
        with open(f"{cached}.{os.getpid()}", "wb") as draft:
            marshal.dump(compile_source(path, source), draft)
        os.replace(draft.name, cached)
    with open(cached, "rb") as file:
        return marshal.loads(file.read())


zipimport._compile_source = compile_once
