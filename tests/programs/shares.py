"""Runs each kind of Python code for a while, and prints the CPU seconds that each part took.
Usage: shares.py SECONDS PART..."""

import asyncio
import multiprocessing
import os
import random
import sqlite3
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[1])
DATA = os.urandom(1 << 15)
clock = time.thread_time


def spin(count):
    total = 0
    for i in range(count):
        total += i * i
    return total


def report(**seconds):
    os.write(1, "".join(f"{name} {value}\n" for name, value in seconds.items()).encode())


def take_turns(*functions):
    """A turn is shorter than the time between samples, and chance keeps it out of step."""
    spent = dict.fromkeys((function.__name__ for function in functions), 0.0)
    last = started = clock()
    while last - started < SECONDS:
        for function in random.choices(functions, k=50):
            function()
            now = clock()
            spent[function.__name__] += now - last
            last = now
    report(**spent)


def light():
    spin(1500)


def heavy():
    spin(4500)


def plain():
    take_turns(light, heavy)


def numbers():
    for i in range(20):
        yield spin(200) + i


def relay():
    yield from numbers()


def generate():
    sum(relay())


def generators():
    take_turns(generate, light)


async def serve(count):
    spent = 0.0
    while spent < SECONDS / 2 * count / 30000:
        started = clock()
        spin(count)
        spent += clock() - started
        await asyncio.sleep(0)
    return spent


async def small_task():
    report(small_task=await serve(15000))


async def large_task():
    report(large_task=await serve(45000))


async def gather():
    await asyncio.gather(small_task(), large_task())


def tasks():
    asyncio.run(gather())


def work(seconds):
    started = clock()
    while clock() - started < seconds:
        spin(5000)
    return clock() - started


def short_job():
    report(short_job=work(SECONDS / 4))


def long_job():
    report(long_job=work(SECONDS * 3 / 4))


def side_by_side(kind):
    workers = [kind(target=job) for job in (short_job, long_job)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def threads():
    side_by_side(threading.Thread)


def processes():
    side_by_side(multiprocessing.get_context("fork").Process)


def compress():
    COMPRESSOR.compress(DATA[:8000])
    COMPRESSOR.flush(zlib.Z_FULL_FLUSH)


def callback(value):
    return spin(300) + value


def query():
    DATABASE.execute("select callback(1), callback(2), callback(3), callback(4)").fetchall()


def extensions():
    take_turns(compress, query, light)


COMPRESSOR = zlib.compressobj()
DATABASE = sqlite3.connect(":memory:")
DATABASE.create_function("callback", 1, callback)
for part in sys.argv[2:]:
    globals()[part]()
