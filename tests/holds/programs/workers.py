"""Processes, threads and an event loop."""
import asyncio
import concurrent.futures
import multiprocessing
import subprocess
import zlib


def pack(size):
    return zlib.compress(bytes(range(256)) * size)


async def count(size):
    child = await asyncio.create_subprocess_exec("head", "-c", str(size), "/dev/zero", stdout=subprocess.PIPE)
    return len((await child.communicate())[0])


async def count_all():
    return await asyncio.gather(*(count(size << 18) for size in range(6)))


with multiprocessing.Pool(3) as pool:
    print([zlib.crc32(packed) for packed in pool.map(pack, range(1000, 12000, 1000))])
with concurrent.futures.ThreadPoolExecutor(3) as threads:
    print(list(threads.map(lambda size: subprocess.check_output(["wc", "-c"], input=bytes(size << 20)), range(6))))
print(asyncio.run(count_all()))
