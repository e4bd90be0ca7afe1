"""Counting what each caller does, against a rate such as "10/hour"."""

import math
import time

import limits


class Ration:
    def __init__(self, rate: str, times: int = 1) -> None:
        one = limits.parse(rate)
        self.rate = type(one)(one.amount * times, one.multiples)
        self._uses = limits.strategies.MovingWindowRateLimiter(limits.storage.MemoryStorage())

    def take(self, caller: str = "") -> bool:
        """Count one use. False if the caller had none left."""
        return self._uses.hit(self.rate, caller)

    def wait(self, caller: str = "") -> int:
        """The seconds until the caller may go again; 0 if they may now."""
        window = self._uses.get_window_stats(self.rate, caller)
        return 0 if window.remaining else max(1, math.ceil(window.reset_time - time.time()))
