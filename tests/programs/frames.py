"""Python stacks of known shapes. Usage: frames.py SHAPE..."""

import ctypes
import functools
import os
import random
import socket
import sys
import threading
import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


class Café:
    """
def not_a_function():
    """

    @functools.lru_cache(
        maxsize=None)
    def 淹れる(self):
        def inner():
            burn(0.06)  # the line of inner
        inner()  # the line of the method


def names():
    Café().淹れる()


def long_function():
    source = "def far(burn):\n" + " x = len(str(burn))\n" * 1500 + " burn(0.05)\n"
    scope = {}
    exec(compile(source, "made.py", "exec"), scope)
    scope["far"](burn)


def reborn():
    """Each function is freed before the next is made, which then gets its address."""
    for number in range(8):
        scope = {}
        exec(f"def born_{number}(burn): burn(0.01)", scope)
        scope.pop(f"born_{number}")(burn)


def descend(depth):
    return descend(depth - 1) if depth else burn(0.06)


def deep():
    descend(400)


def nap():
    time.sleep(0.1)


def hog():
    burn(0.15)


def rival():
    burn(0.15)


def contend():
    thread = threading.Thread(target=hog)
    thread.start()
    rival()
    thread.join()


def enter_another():
    interpreters = __import__("_xxsubinterpreters" if sys.version_info < (3, 13)
                              else "_interpreters")
    other = interpreters.create()
    interpreters.run_string(other, """if True:
        import time
        def nested(end):
            while time.thread_time() < end:
                for _ in range(5000): pass
        nested(time.thread_time() + 0.1)""")
    interpreters.destroy(other)


def nest():
    enter_another()
    thread = threading.Thread(target=enter_another)
    thread.start()
    thread.join()


def idle():
    print("ready", flush=True)
    sys.stdin.read()


def handle(connection):
    with connection:
        burn(0.004)
        connection.sendall(b"done")


def prefork():
    listener = socket.create_server(("127.0.0.1", 0))
    for _ in range(2):
        if not os.fork():
            while True:
                handle(listener.accept()[0])
    print(listener.getsockname()[1], flush=True)
    os.wait()


def scribble():
    """Spoils what the interpreter will not look at until this returns, which it never does: its
    callers' frames, their code and their names. The offsets are those of Python 3.11."""
    chance = random.Random(1)
    frame = ctypes.c_uint64.from_address(id(sys._getframe(1)) + 24).value
    code = sys._getframe(1).f_code
    places = [frame + offset for offset in (32, 48, 56, 64)]
    places += [id(code) + offset for offset in (8, 16, 72, 112, 128, 136)]
    places += [id(code.co_qualname) + 16, id(code.co_qualname) + 32, id(code.co_linetable) + 16]
    ring = (ctypes.c_uint64 * 16)()
    ring[4], ring[6] = id(code), frame
    values = [0, 1, 2**40, 2**63, 2**64 - 1, frame, id(code), ctypes.addressof(ring), id(chance)]
    for place in places:
        word = ctypes.c_uint64.from_address(place)
        original = word.value
        for value in values + [chance.getrandbits(64)]:
            word.value = value
            burn(0.002)
        word.value = original
    recovered()
    os._exit(0)


def recovered():
    burn(0.05)


def garbage():
    import gc
    gc.disable()
    scribble()


for shape in sys.argv[1:]:
    globals()[shape]()
