"""Mount a FUSE file system that takes requests and never answers. Whoever asks cannot be killed, as with dead NFS."""

import ctypes
import os
import struct
import sys

device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
assert ctypes.CDLL(None).mount(b"dead", sys.argv[1].encode(), b"fuse", ctypes.c_ulong(0), options) == 0
(request,) = struct.unpack_from("Q", os.read(device, 2**20), 8)
os.write(device, struct.pack("IiQII56x", 80, 0, request, 7, 31))
while True:
    os.read(device, 2**20)
