"""The tests that keep out the rules which chance explains."""
