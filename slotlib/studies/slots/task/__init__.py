"""The two-register task: its rules, its program sampler and its written form."""
