"""Several runs at once on a simulator's virtual clock, in an order that is the same every time."""

import heapq
import itertools
import threading
from concurrent.futures import Future


class Lockstep:
    """Each actor has a thread, but only the one whose time has come runs."""

    def __init__(self, sim):
        self._sim, self._order = sim, itertools.count()
        self._sleepers, self._threads, self._errors = [], [], []

    def start(self, delay, action):
        turn = self._queue(delay)

        def act():
            turn.wait()
            try:
                action()
            except BaseException as error:
                self._errors.append(error)
            self._hand_over()

        self._threads.append(threading.Thread(target=act, daemon=True))
        self._threads[-1].start()

    def sleep(self, seconds):
        if not self._sleepers or self._sim.now() + seconds < self._sleepers[0][0]:
            self._sim.sleep(seconds)
            return
        turn = self._queue(seconds)
        self._hand_over()
        turn.wait()

    def run(self):
        self._hand_over()
        while self._threads:
            self._threads.pop(0).join()
        if self._errors:
            raise self._errors[0]

    def _queue(self, delay):
        turn = threading.Event()
        heapq.heappush(self._sleepers, (self._sim.now() + delay, next(self._order), turn))
        return turn

    def _hand_over(self):
        if self._sleepers:
            moment, _, turn = heapq.heappop(self._sleepers)
            self._sim.sleep(max(0, moment - self._sim.now()))
            turn.set()


class InlinePool:
    """Stands in for a pool of threads, whose order would differ from run to run."""

    def __init__(self, size):
        pass

    def submit(self, function, *args, **kwargs):
        future = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future

    def shutdown(self, cancel_futures):
        pass
