"""Times an agent's loop on a bank, with whichever slotlib Python finds: today's or the release."""

import json
import sys
import time

from slotlib.studies.memory import Bank, Trace

if __name__ == "__main__":
    bank = Bank()
    for line in sys.stdin:
        work, text = json.loads(line)
        began = time.perf_counter()
        if work == "open":
            bank = Bank(text)
        if work == "add, then search":
            bank.add(Trace(task=text))
        if work != "open":
            bank.search(text, 3)
        print(json.dumps(time.perf_counter() - began), flush=True)
