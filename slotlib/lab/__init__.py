"""The spine: what it takes to run any study reproducibly and report on it."""
