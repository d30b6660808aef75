"""Can a small recurrent network learn to compute, keep and reuse what it knows?"""

__version__ = "0.1.0"
